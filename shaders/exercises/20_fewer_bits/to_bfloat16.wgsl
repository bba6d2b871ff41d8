/// Round to bfloat16
///
/// Round each of the `n` floats of `x` to the nearest bfloat16, and write them to `packed`, two to
/// a word with the first in the low half. A value that is exactly halfway goes to the neighbour
/// whose last bit is 0. If `n` is odd, the last word's high half is 0. No value is infinite or NaN.
///
/// Hint: `bitcast<u32>(value) >> 16u` cuts the low half off, which rounds towards zero. Add
/// something to the bits first, so that a large low half carries into the high one.
/// Hint: Halfway is a low half of `0x8000u`. Adding `0x7fffu` carries from anything above it, and
/// adding 1 more carries from halfway too.
/// Hint: Add that 1 only if bit 16 is set. A carry into the exponent needs no special care.
struct Params { n: u32 }
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> packed: array<u32>;
@group(0) @binding(2) var<uniform> p: Params;

// The 16 bits of the nearest bfloat16, in the low half of the result.
fn rounded(value: f32) -> u32 {
#if solution
    let bits = bitcast<u32>(value);
    let is_odd = (bits >> 16u) & 1u;
    return (bits + 0x7fffu + is_odd) >> 16u;
#else
    return 0u;  // Your code here.
#endif
}

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let i = 2u * id.x;  // Each thread makes one word.
    if (i >= p.n) { return; }
#if solution
    var word = rounded(x[i]);
    if (i + 1u < p.n) { word |= rounded(x[i + 1u]) << 16u; }
    packed[id.x] = word;
#else
    // And here.
#endif
}
