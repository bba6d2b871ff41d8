/// RMSNorm
///
/// Scale each row of `x` so that its root mean square is 1, and then each column by its weight:
///
///     y = x / sqrt(mean(x * x) + eps) * weight
///
/// Each row has one workgroup. `workgroup_sum` is the tree that you already know. Keep the loads
/// coalesced.
///
/// Hint: Make two passes over the row, each starting at `t` and stepping by `WG`, with one call of
/// `workgroup_sum` between them.
/// Hint: The mean divides by `f32(p.cols)`, and `eps` goes inside the root. `weight` is indexed by
/// the column alone.
struct Params { rows: u32, cols: u32, eps: f32 }
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read> weight: array<f32>;
@group(0) @binding(2) var<storage, read_write> y: array<f32>;
@group(0) @binding(3) var<uniform> p: Params;

const WG = 64u;
var<workgroup> partial: array<f32, WG>;

#include "exercises/given/workgroup_sum.wgsl"

@compute @workgroup_size(WG)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) t: u32) {
    let first = group.x * p.cols;
#if solution
    var squares = 0.0;
    for (var col = t; col < p.cols; col += WG) {
        let value = x[first + col];
        squares += value * value;
    }
    let scale = inverseSqrt(workgroup_sum(t, squares) / f32(p.cols) + p.eps);
    for (var col = t; col < p.cols; col += WG) {
        y[first + col] = x[first + col] * scale * weight[col];
    }
#else
    // Your code here.
#endif
}
