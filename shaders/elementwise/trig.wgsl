// WGSL promises nothing of sin and cos outside [-pi, pi], so bring the angle into that range.
// With x = m * 2^e, the whole turns in x / (2 pi) come from the bits of 1 / (2 pi) before the
// e-th. Starting after those, integer arithmetic gives the fraction of a turn, however large x is.
const BITS_OF_A_TURN = array(
    0u, 0x28be60dbu, 0x9391054au, 0x7f09d5f4u, 0x7d4d3770u, 0x36d8a566u, 0x4f10e410u,
);

fn wrapped(x: f32) -> f32 {
    let bits = bitcast<u32>(x);
    let exponent = (bits >> 23u) & 0xffu;
    if (exponent == 0xffu) { return bitcast<f32>(bits | NAN_BITS); }  // Infinity or NaN.
    if (abs(x) < 3.14159) { return x; }

    let m = (bits & 0x7fffffu) | 0x800000u;
    let start = exponent - 118u;  // e is exponent - 150, and the table starts with 32 zeros.
    let turns = m * window(start) + u32(f32(m) * f32(window(start + 32u)) * 0x1p-32f);
    return sign(x) * f32(bitcast<i32>(turns)) * (6.283185307 * 0x1p-32f);
}

// The 32 bits of the table from bit `start` on.
fn window(start: u32) -> u32 {
    let word = start / 32u;
    let shift = start % 32u;
    return (BITS_OF_A_TURN[word] << shift) | ((BITS_OF_A_TURN[word + 1u] >> 1u) >> (31u - shift));
}

// Near zero the hardware's fixed absolute error would swamp the result, so a series takes over.
fn sine(x: f32) -> f32 {
    let r = wrapped(x);
    return select(sin(r), r * (1.0 - r * r / 6.0 * (1.0 - r * r / 20.0)), abs(r) < 0.25);
}
