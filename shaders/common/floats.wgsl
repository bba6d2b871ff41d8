// Compilers may assume that NaN and infinity never occur, and Metal's does. So both are handled
// as bits, and never compared as floats.
const INFINITY_BITS = 0x7f800000u;
const NAN_BITS = 0x7fc00000u;

fn is_nan(x: f32) -> bool { return (bitcast<u32>(x) & 0x7fffffffu) > INFINITY_BITS; }
fn is_infinite(x: f32) -> bool { return (bitcast<u32>(x) & 0x7fffffffu) == INFINITY_BITS; }
fn nan_if(condition: bool, x: f32) -> f32 {
    return bitcast<f32>(select(bitcast<u32>(x), NAN_BITS, condition));
}

// WGSL's max and min drop a NaN. NumPy's keep it.
fn larger(a: f32, b: f32) -> f32 { return nan_if(is_nan(a) || is_nan(b), max(a, b)); }
fn smaller(a: f32, b: f32) -> f32 { return nan_if(is_nan(a) || is_nan(b), min(a, b)); }
