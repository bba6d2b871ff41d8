/// LayerNorm, backwards
///
/// For each row, the forward pass computed:
///
///     scale = 1 / sqrt(var(x) + eps)
///     unit = (x - mean(x)) * scale
///     y = unit * weight + bias
///
/// Given the gradient `dy`, write the gradient with respect to `x` to `dx`. Each row has one
/// workgroup. Keep the loads coalesced.
///
/// Hint: LayerNorm is RMSNorm of `x - mean(x)`. Go back through the RMSNorm as before, and then
/// through the subtraction.
/// Hint: Going back through "subtract the mean" subtracts the gradient's own mean.
/// Hint: With `g = dy * weight`, the result is `scale` times what is left of `g` after taking away
/// `mean(g)` and `unit * mean(g * unit)`.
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
    let count = f32(p.cols);
    var sum = 0.0;
    for (var col = t; col < p.cols; col += WG) { sum += x[first + col]; }
    let mean = workgroup_sum(t, sum) / count;

    var squares = 0.0;
    var gradients = 0.0;
    var products = 0.0;
    for (var col = t; col < p.cols; col += WG) {
        let deviation = x[first + col] - mean;
        let g = dy[first + col] * weight[col];
        squares += deviation * deviation;
        gradients += g;
        products += g * deviation;
    }
    let scale = inverseSqrt(workgroup_sum(t, squares) / count + p.eps);
    let shift = workgroup_sum(t, gradients) / count;
    let pull = workgroup_sum(t, products) / count * scale * scale;

    for (var col = t; col < p.cols; col += WG) {
        let g = dy[first + col] * weight[col];
        dx[first + col] = scale * (g - shift - (x[first + col] - mean) * pull);
    }
#else
    // Your code here.
#endif
}
