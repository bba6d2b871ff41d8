/// Repair: the largest of nothing
///
/// This kernel should write the largest element of each row to `y`. It was tested on long rows of
/// positive numbers, and has two faults that such rows never show. Keep its coalesced loads and its
/// tree.
///
/// Hint: In a row of 5, what do the cells 5 to 63 of `partial` hold when the tree reads them?
/// Hint: A thread with no element should offer a value that can never win. For a sum that is 0. The
/// lowest `f32` is about `-3.4e38`.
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
    var best = -3.4028234e38;
#else
    var best = 0.0;
#endif
    for (var col = t; col < p.cols; col += WG) { best = max(best, x[row * p.cols + col]); }
#if solution
    partial[t] = best;
#else
    if (t < p.cols) { partial[t] = best; }
#endif
    for (var gap = WG / 2u; gap > 0u; gap /= 2u) {
        workgroupBarrier();
        if (t < gap) { partial[t] = max(partial[t], partial[t + gap]); }
    }
    if (t == 0u) { y[row] = partial[0]; }
}
