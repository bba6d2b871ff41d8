/// Add up a row, together
///
/// Write the sum of each row of `x` to `y`. Each row has one workgroup, and may be shorter than it
/// or far longer. One thread could add up the row alone, but its loads would not be coalesced and
/// the other 63 would stand idle. Share out the row, and combine the threads' sums in a tree.
///
/// Hint: First let thread `t` add up the columns `t`, `t + WG`, `t + 2 * WG` and so on, and put its
/// total in `partial[t]`.
/// Hint: Then fold the array in half, again and again: each thread of the lower half adds a cell of
/// the upper half to its own.
/// Hint: Every fold needs a barrier before it, outside the `if`. At the end, only one thread writes
/// `y`.
struct Params { rows: u32, cols: u32 }
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@group(0) @binding(2) var<uniform> p: Params;

const WG = 64u;
var<workgroup> partial: array<f32, WG>;

@compute @workgroup_size(WG)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) t: u32) {
    let row = group.x;
#if solution
    var sum = 0.0;
    for (var col = t; col < p.cols; col += WG) { sum += x[row * p.cols + col]; }
    partial[t] = sum;
    for (var gap = WG / 2u; gap > 0u; gap /= 2u) {
        workgroupBarrier();
        if (t < gap) { partial[t] += partial[t + gap]; }
    }
    if (t == 0u) { y[row] = partial[0]; }
#else
    // Your code here.
#endif
}
