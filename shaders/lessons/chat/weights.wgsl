// A matrix of weights in any of four formats. `quad(i)` is its ith run of four weights, as floats.
// Integers are packed along a row, lowest bits first, and each 32 of them share a scale.
#if weight_bits == 32
@group(0) @binding(0) var<storage, read> words: array<vec4u>;

fn quad(i: u32) -> vec4f { return bitcast<vec4f>(words[i]); }
#elif weight_bits == 16
@group(0) @binding(0) var<storage, read> words: array<vec2u>;

fn quad(i: u32) -> vec4f {  // A bfloat16 is the top half of a float32.
    return bitcast<vec4f>((words[i].xxyy << vec4u(16, 0, 16, 0)) & vec4u(0xffff0000u));
}
#else
@group(0) @binding(0) var<storage, read> words: array<u32>;
@group(0) @binding(1) var<storage, read> scales: array<f32>;

const BITS = {{ weight_bits }}u;
const QUADS_IN_A_WORD = 8u / BITS;

// Each integer is shifted to the top of a word, and then down again, which spreads its sign.
fn quad(i: u32) -> vec4f {
    let word = words[i / QUADS_IN_A_WORD] >> (i % QUADS_IN_A_WORD * 16u);
    let on_top = vec4u(word) << (32u - BITS * vec4u(1, 2, 3, 4));
    return vec4f(bitcast<vec4i>(on_top) >> vec4u(32u - BITS)) * scales[i / 8u];
}
#endif
