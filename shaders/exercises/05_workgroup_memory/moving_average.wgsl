/// A stencil and its halo
///
/// Set `y[i]` to the mean of the nine elements from `x[i - 4]` to `x[i + 4]`, where anything beyond
/// either end of `x` counts as 0. Nine threads want each element, but the budget allows fewer than
/// two loads of it, which must be coalesced.
///
/// Hint: A workgroup's 64 results need 72 inputs: its own, and a halo of 4 on each side. Let cell 0
/// of `tile` hold the element 4 before the workgroup's first.
/// Hint: There are more cells than threads, so fill them in a loop that starts at `t` and steps by
/// `WG`. Write a 0 to each cell that falls outside `x`.
/// Hint: After the barrier, thread `t` adds up the cells `t` to `t + 8`.
struct Params { n: u32 }
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@group(0) @binding(2) var<uniform> p: Params;

const WG = 64u;
const RADIUS = 4u;
var<workgroup> tile: array<f32, WG + 2u * RADIUS>;

@compute @workgroup_size(WG)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) t: u32) {
    let first = group.x * WG;
#if solution
    for (var cell = t; cell < WG + 2u * RADIUS; cell += WG) {
        let i = i32(first + cell) - i32(RADIUS);
        var value = 0.0;
        if (i >= 0 && i < i32(p.n)) { value = x[i]; }
        tile[cell] = value;
    }
    workgroupBarrier();
    if (first + t >= p.n) { return; }

    var sum = 0.0;
    for (var k = 0u; k <= 2u * RADIUS; k++) { sum += tile[t + k]; }
    y[first + t] = sum / f32(2u * RADIUS + 1u);
#else
    // Your code here.
#endif
}
