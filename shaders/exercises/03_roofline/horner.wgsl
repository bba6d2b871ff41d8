/// More work for each byte
///
/// Evaluate a polynomial at each element of `x`, as `np.polyval(c, x)` does. `c` holds `terms`
/// coefficients, that of the highest power first. However many terms there are, load `x[i]` once
/// and store `y[i]` once: each further term then adds arithmetic, but no more bytes of `x` or `y`.
/// A few operations for each term are enough.
///
/// Hint: No powers are needed: `2x² + 3x + 4` is `(2x + 3)x + 4`. Besides, `pow` is undefined for a
/// negative base.
/// Hint: Keep a `var` that starts at 0. For each coefficient in turn, multiply it by the element
/// and add the coefficient.
struct Params { n: u32, terms: u32 }
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read> c: array<f32>;
@group(0) @binding(2) var<storage, read_write> y: array<f32>;
@group(0) @binding(3) var<uniform> p: Params;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let i = id.x;
    if (i >= p.n) { return; }
#if solution
    let value = x[i];
    var total = 0.0;
    for (var term = 0u; term < p.terms; term++) {
        total = total * value + c[term];
    }
    y[i] = total;
#else
    // Your code here.
#endif
}
