/// Repair: RoPE in place
///
/// `x` has the shape `(tokens, heads, 2 * pairs)`. In each head, element `i` is paired with element
/// `i + pairs`. `turns` has the shape `(tokens, pairs)`, and holds the cosine and the sine of the
/// angle by which each pair `(a, b)` is to turn:
///
///     a, b = a * cos - b * sin, a * sin + b * cos
///
/// This kernel has the formulas right, but it works in place, and its threads spoil each other's
/// input. Repair it, so that it loads and stores each element of `x` only once. Keep that coalesced.
///
/// Hint: Which other thread loads the element that this one stores? A barrier would help only if the
/// two were always in one workgroup.
/// Hint: Give each thread a whole pair: two loads, and then two stores. The grid is half as wide.
struct Params { tokens: u32, heads: u32, pairs: u32 }
@group(0) @binding(0) var<storage, read> turns: array<vec2f>;
@group(0) @binding(1) var<storage, read_write> x: array<f32>;
@group(0) @binding(2) var<uniform> p: Params;

#if solution
// @workgroups ceil(pairs / 16), ceil(heads / 4), tokens
#else
// @workgroups ceil(2 * pairs / 16), ceil(heads / 4), tokens
#endif
@compute @workgroup_size(16, 4)
fn main(@builtin(global_invocation_id) id: vec3u) {
#if solution
    if (id.x >= p.pairs || id.y >= p.heads) { return; }
    let i = (id.z * p.heads + id.y) * 2u * p.pairs + id.x;
    let turn = turns[id.z * p.pairs + id.x];
    let a = x[i];
    let b = x[i + p.pairs];
    x[i] = a * turn.x - b * turn.y;
    x[i + p.pairs] = a * turn.y + b * turn.x;
#else
    if (id.x >= 2u * p.pairs || id.y >= p.heads) { return; }
    let i = (id.z * p.heads + id.y) * 2u * p.pairs + id.x;
    let turn = turns[id.z * p.pairs + id.x % p.pairs];
    if (id.x < p.pairs) {
        x[i] = x[i] * turn.x - x[i + p.pairs] * turn.y;
    } else {
        x[i] = x[i - p.pairs] * turn.y + x[i] * turn.x;
    }
#endif
}
