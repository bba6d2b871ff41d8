/// RMSNorm, backwards
///
/// For each row, the forward pass computed:
///
///     scale = 1 / sqrt(mean(x * x) + eps)
///     y = x * scale * weight
///
/// Given the gradient `dy`, write the gradient with respect to `x` to `dx`. Each row has one
/// workgroup, and two passes over it are enough. Keep the loads coalesced.
///
/// Hint: An element of `x` reaches the loss in two ways: directly, and through `scale`, which every
/// output of its row uses. Write `g` for `dy * weight`.
/// Hint: The direct part is `g * scale`. The gradient with respect to `scale` is `sum(g * x)`, and
/// the slope of `scale` with respect to one element is `-x * scale³ / cols`.
/// Hint: Neither of the row's two sums depends on the other, so one loop can gather both.
struct Params { rows: u32, cols: u32, eps: f32 }
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read> weight: array<f32>;
@group(0) @binding(2) var<storage, read> dy: array<f32>;
@group(0) @binding(3) var<storage, read_write> dx: array<f32>;
@group(0) @binding(4) var<uniform> p: Params;

const WG = 64u;
var<workgroup> partial: array<f32, WG>;

#include "exercises/given/workgroup_sum.wgsl"

@compute @workgroup_size(WG)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) t: u32) {
    let first = group.x * p.cols;
#if solution
    var squares = 0.0;
    var products = 0.0;
    for (var col = t; col < p.cols; col += WG) {
        let value = x[first + col];
        squares += value * value;
        products += dy[first + col] * weight[col] * value;
    }
    let scale = inverseSqrt(workgroup_sum(t, squares) / f32(p.cols) + p.eps);
    let pull = workgroup_sum(t, products) / f32(p.cols) * scale * scale;
    for (var col = t; col < p.cols; col += WG) {
        dx[first + col] = scale * (dy[first + col] * weight[col] - x[first + col] * pull);
    }
#else
    // Your code here.
#endif
}
