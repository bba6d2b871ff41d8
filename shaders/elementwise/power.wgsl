// WGSL's pow is exp2(b * log2(a)): inexact on whole numbers, and undefined unless a > 0.
fn power(a: f32, b: f32) -> f32 {
    if ((!is_nan(b) && b == 0.0) || (!is_nan(a) && a == 1.0)) { return 1.0; }
    if (is_nan(a) || is_nan(b)) { return nan_if(true, a); }
    let whole = b == floor(b);
    if (whole && abs(b) < 16.0) {
        var result = 1.0;
        var square = select(a, 1.0 / a, b < 0.0);
        for (var bits = u32(abs(b)); bits > 0u; bits >>= 1u) {
            if ((bits & 1u) == 1u) { result *= square; }
            square *= square;
        }
        return result;
    }
    var magnitude = exp2(b * log2(abs(a)));
    if (a == -1.0) { magnitude = 1.0; }
    if (a == 0.0 || is_infinite(a)) {
        magnitude = bitcast<f32>(select(0u, INFINITY_BITS, (a == 0.0) == (b < 0.0)));
    }
    let odd = whole && floor(b * 0.5) != b * 0.5;
    let is_complex = a < 0.0 && !whole && !is_infinite(a);
    return nan_if(is_complex, select(magnitude, -magnitude, a < 0.0 && odd));
}
