/// SwiGLU in one launch
///
/// `gate` and `up` are `rows` × `cols` matrices, and `x` is one vector. Work out both products and
/// combine them, so that neither is ever stored:
///
///     g = gate @ x
///     y = g / (1 + exp(-g)) * (up @ x)
///
/// Each row has one workgroup, which may load each element of `x` only once. Keep the loads
/// coalesced. `g` can be far from 0, and `y` must stay finite.
///
/// Hint: Go along the row once, with two sums. Keep `x[col]` in a `let`, and use it for both.
/// Hint: Call `workgroup_sum` for each sum. The activation comes after that, since it is not linear.
/// Hint: WGSL does not say what an `exp` that overflows gives, though most GPUs give infinity.
/// `exp(80.0)` is still finite, and dividing by it gives 0 as near as matters.
struct Params { rows: u32, cols: u32 }
@group(0) @binding(0) var<storage, read> gate: array<f32>;
@group(0) @binding(1) var<storage, read> up: array<f32>;
@group(0) @binding(2) var<storage, read> x: array<f32>;
@group(0) @binding(3) var<storage, read_write> y: array<f32>;
@group(0) @binding(4) var<uniform> p: Params;

const WG = 64u;
var<workgroup> partial: array<f32, WG>;

#include "exercises/given/workgroup_sum.wgsl"

@compute @workgroup_size(WG)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) t: u32) {
    let first = group.x * p.cols;
#if solution
    var sums = vec2f();
    for (var col = t; col < p.cols; col += WG) {
        let value = x[col];
        sums += value * vec2f(gate[first + col], up[first + col]);
    }
    let g = workgroup_sum(t, sums.x);
    let u = workgroup_sum(t, sums.y);
    if (t == 0u) { y[group.x] = g / (1.0 + exp(min(-g, 80.0))) * u; }
#else
    // Your code here.
#endif
}
