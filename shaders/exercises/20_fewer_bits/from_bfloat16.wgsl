/// Two floats in a word
///
/// `packed` holds `n` bfloat16 values, two to a word: element 0 in the low 16 bits of the first
/// word, element 1 in its high 16 bits, and so on. Write them to `y` as float32, exactly.
///
/// Hint: Element `i` is in word `i / 2u`, and `i % 2u` says in which half.
/// Hint: A float32 with the same value has those 16 bits at the top, and zeros below. `<<` moves
/// the low half up, and `&` with a mask clears it.
/// Hint: `bitcast<f32>(bits)` keeps the bits. `f32(bits)` would keep the integer's value.
struct Params { n: u32 }
@group(0) @binding(0) var<storage, read> packed: array<u32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@group(0) @binding(2) var<uniform> p: Params;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let i = id.x;
    if (i >= p.n) { return; }
#if solution
    let word = packed[i / 2u];
    y[i] = bitcast<f32>(select(word << 16u, word & 0xffff0000u, i % 2u == 1u));
#else
    // Your code here.
#endif
}
