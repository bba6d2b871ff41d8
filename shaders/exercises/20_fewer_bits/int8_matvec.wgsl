/// Multiply by int8 weights
///
/// Write the product of a matrix and the vector `x` to `y`. The matrix has `rows` × `cols` weights.
/// `q` holds them as int8, four to a word along each row, with the first in the lowest byte.
/// `scales` has a float for each group of 32 along a row, and a weight is its integer times its
/// group's scale. `cols` is a multiple of 32.
///
/// Each row has one workgroup, whose threads share it out. Unpack in registers: the budget allows
/// one load of a word and of its scale, and one load of an element of `x` for each weight.
///
/// Hint: Let thread `t` take the words `t`, `t + WG` and so on of its row. Word `j` goes with the
/// vector `x[j]`.
/// Hint: `unpack4xI8(word)` gives a `vec4i`, signs and all. Convert it, and take a `dot`.
/// Hint: Eight words share a scale, so `q[i]` goes with `scales[i / 8u]`.
struct Params { rows: u32, cols: u32 }
@group(0) @binding(0) var<storage, read> q: array<u32>;
@group(0) @binding(1) var<storage, read> scales: array<f32>;
@group(0) @binding(2) var<storage, read> x: array<vec4f>;
@group(0) @binding(3) var<storage, read_write> y: array<f32>;
@group(0) @binding(4) var<uniform> p: Params;

const WG = 64u;
var<workgroup> partial: array<f32, WG>;

#include "exercises/given/workgroup_sum.wgsl"

@compute @workgroup_size(WG)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) t: u32) {
#if solution
    let words = p.cols / 4u;
    var sum = 0.0;
    for (var j = t; j < words; j += WG) {
        let i = group.x * words + j;
        sum += scales[i / 8u] * dot(vec4f(unpack4xI8(q[i])), x[j]);
    }
    let total = workgroup_sum(t, sum);
    if (t == 0u) { y[group.x] = total; }
#else
    // Your code here.
#endif
}
