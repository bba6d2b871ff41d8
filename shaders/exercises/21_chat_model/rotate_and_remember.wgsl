/// Rotate and remember
///
/// `qkv` is one token's queries, keys and values: `heads`, then `kv_heads`, then `kv_heads` rows of
/// `2 * pairs` numbers. The token's place in the text is `place[0]`. Turn the queries and the keys
/// as before, by that row of `turns`, but not the values. Then store each where it belongs:
///
/// - `q` has the shape `(heads, 2 * pairs)`;
/// - `keys` has the shape `(kv_heads, 2 * pairs, context)`, so a key is a column;
/// - `values` has the shape `(kv_heads, context, 2 * pairs)`, so a value is a row.
///
/// Store nothing else: the rest of the cache belongs to other tokens. There is a thread for each
/// pair, `id.x`, of each row of `qkv`, `id.y`.
///
/// Hint: All three kinds of row start alike: load the pair, and work out the turned pair. Then choose
/// by `id.y`, and subtract the rows that come before to get the head.
/// Hint: The two halves of a pair lie `pairs` apart in `q` and in `values`, but `pairs * context`
/// apart in `keys`.
struct Params { heads: u32, kv_heads: u32, pairs: u32, context: u32 }
@group(0) @binding(0) var<storage, read> qkv: array<f32>;
@group(0) @binding(1) var<storage, read> turns: array<vec2f>;
@group(0) @binding(2) var<storage, read> place: array<u32>;
@group(0) @binding(3) var<storage, read_write> q: array<f32>;
@group(0) @binding(4) var<storage, read_write> keys: array<f32>;
@group(0) @binding(5) var<storage, read_write> values: array<f32>;
@group(0) @binding(6) var<uniform> p: Params;

@compute @workgroup_size(16, 4)
fn main(@builtin(global_invocation_id) id: vec3u) {
#if solution
    let row = id.y;
    if (id.x >= p.pairs || row >= p.heads + 2u * p.kv_heads) { return; }
    let width = 2u * p.pairs;
    let at = place[0];
    let a = qkv[row * width + id.x];
    let b = qkv[row * width + id.x + p.pairs];
    let turn = turns[at * p.pairs + id.x];
    let turned = vec2f(a * turn.x - b * turn.y, a * turn.y + b * turn.x);
    if (row < p.heads) {
        q[row * width + id.x] = turned.x;
        q[row * width + id.x + p.pairs] = turned.y;
    } else if (row < p.heads + p.kv_heads) {
        let i = ((row - p.heads) * width + id.x) * p.context + at;
        keys[i] = turned.x;
        keys[i + p.pairs * p.context] = turned.y;
    } else {
        let i = ((row - p.heads - p.kv_heads) * p.context + at) * width + id.x;
        values[i] = a;
        values[i + p.pairs] = b;
    }
#else
    // Your code here.
#endif
}
