/// Multiply by int4 weights
///
/// The same product, with eight weights to a word of `q`, and the first in the lowest 4 bits. Each
/// is a signed integer from -8 to 7, so the bits `1111` mean -1. There is still one scale for each
/// group of 32, and `cols` is a multiple of 32.
///
/// Each row has one workgroup, whose threads share it out. Unpack in registers: the budget allows
/// one load of a word and of its scale, and one load of an element of `x` for each weight.
///
/// Hint: Word `j` of a row goes with two vectors, `x[2u * j]` and the next. Four words share a
/// scale.
/// Hint: `extractBits(word, 4u * k, 4u)` gives weight `k`. It keeps the sign if `word` is an `i32`.
/// Hint: Or do four at once. Shift copies of the word left, so that each has another weight at the
/// top, and shift them all right by 28 as a `vec4i`.
struct Params { rows: u32, cols: u32 }
@group(0) @binding(0) var<storage, read> q: array<u32>;
@group(0) @binding(1) var<storage, read> scales: array<f32>;
@group(0) @binding(2) var<storage, read> x: array<vec4f>;
@group(0) @binding(3) var<storage, read_write> y: array<f32>;
@group(0) @binding(4) var<uniform> p: Params;

const WG = 64u;
var<workgroup> partial: array<f32, WG>;

#include "exercises/given/workgroup_sum.wgsl"

#if solution
// The four weights in the low 16 bits of a word.
fn low_four(word: u32) -> vec4f {
    let at_top = vec4u(word) << vec4u(28u, 24u, 20u, 16u);
    return vec4f(bitcast<vec4i>(at_top) >> vec4u(28u));
}

#endif
@compute @workgroup_size(WG)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) t: u32) {
#if solution
    let words = p.cols / 8u;
    var sum = 0.0;
    for (var j = t; j < words; j += WG) {
        let i = group.x * words + j;
        let word = q[i];
        let unscaled = dot(low_four(word), x[2u * j]) + dot(low_four(word >> 16u), x[2u * j + 1u]);
        sum += scales[i / 4u] * unscaled;
    }
    let total = workgroup_sum(t, sum);
    if (t == 0u) { y[group.x] = total; }
#else
    // Your code here.
#endif
}
