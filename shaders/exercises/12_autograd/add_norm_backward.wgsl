/// The fused norm, backwards
///
/// The fused kernel had two outputs, and the model went on to use both:
///
///     total = x + residual
///     y = total / sqrt(mean(total * total) + eps) * weight
///
/// So two gradients come back, `dy` and `dtotal`. From them and the saved `total`, write the
/// gradient with respect to `x` to `dx`; that of `residual` is the same. Load each element only
/// once in a row's workgroup, those of `weight` too. A row has at most 512 columns.
///
/// Hint: `dy` goes back through an RMSNorm whose input was `total`. `dtotal` never went through the
/// norm. Where two paths meet, their gradients add.
/// Hint: The second pass needs `total` and `dy * weight` again. Keep both from the first, as the
/// forward kernel kept its sums.
struct Params { rows: u32, cols: u32, eps: f32 }
@group(0) @binding(0) var<storage, read> total: array<f32>;
@group(0) @binding(1) var<storage, read> weight: array<f32>;
@group(0) @binding(2) var<storage, read> dy: array<f32>;
@group(0) @binding(3) var<storage, read> dtotal: array<f32>;
@group(0) @binding(4) var<storage, read_write> dx: array<f32>;
@group(0) @binding(5) var<uniform> p: Params;

const MAX_COLS = 512u;
const WG = 64u;
var<workgroup> partial: array<f32, WG>;

#include "exercises/given/workgroup_sum.wgsl"

@compute @workgroup_size(WG)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) t: u32) {
    let first = group.x * p.cols;
#if solution
    var kept = array<vec2f, MAX_COLS / WG>();
    var squares = 0.0;
    var products = 0.0;
    for (var col = t; col < p.cols; col += WG) {
        let value = total[first + col];
        let g = dy[first + col] * weight[col];
        kept[col / WG] = vec2f(value, g);
        squares += value * value;
        products += g * value;
    }
    let scale = inverseSqrt(workgroup_sum(t, squares) / f32(p.cols) + p.eps);
    let pull = workgroup_sum(t, products) / f32(p.cols) * scale * scale;
    for (var col = t; col < p.cols; col += WG) {
        let pair = kept[col / WG];
        dx[first + col] = scale * (pair.y - pair.x * pull) + dtotal[first + col];
    }
#else
    // Your code here.
#endif
}
