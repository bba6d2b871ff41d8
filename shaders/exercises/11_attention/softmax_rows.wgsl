/// Softmax, a workgroup to a row
///
/// Write the softmax of each row of `x` to `y`, safely for scores of any size. This time each row
/// has a whole workgroup, so that the loads can be coalesced. Both reductions are written for you.
///
/// Hint: There are three passes: the largest score, the sum of the exponentials, and the results.
/// In each, start at `t` and step by `WG`.
/// Hint: All threads must subtract the same maximum: the row's, not their own. Call the reductions
/// outside any loop or `if`.
struct Params { rows: u32, cols: u32 }
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@group(0) @binding(2) var<uniform> p: Params;

const WG = 64u;
var<workgroup> partial: array<f32, WG>;

#include "exercises/given/workgroup_max.wgsl"

#include "exercises/given/workgroup_sum.wgsl"

@compute @workgroup_size(WG)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) t: u32) {
    let first = group.x * p.cols;
#if solution
    var mine = -3.4028234e38;
    for (var col = t; col < p.cols; col += WG) { mine = max(mine, x[first + col]); }
    let peak = workgroup_max(t, mine);

    var sum = 0.0;
    for (var col = t; col < p.cols; col += WG) { sum += exp(x[first + col] - peak); }
    let total = workgroup_sum(t, sum);

    for (var col = t; col < p.cols; col += WG) {
        y[first + col] = exp(x[first + col] - peak) / total;
    }
#else
    // Your code here.
#endif
}
