/// One more token, after thousands
///
/// There are `groups` groups. Each has three queries, which share a cache of `tokens` keys and
/// values. Every row is 64 floats, or 16 `vec4f`s. `q` and `y` have the shape `(groups, 3, 64)`,
/// and `k` and `v` the shape `(groups, tokens, 64)`. Scores can be large. For each group:
///
///     y = softmax(q @ k.T / 8) @ v
///
/// You have two launches, as the library does, and you choose each one's grid. Keep both, even if
/// one does nothing. `spare` holds `groups * 3 * (2 * tokens + 256)` floats for your own use, and
/// starts unwritten. To pass, a query's threads must share out its scores, and not each find all.
struct Params { groups: u32, tokens: u32 }
@group(0) @binding(0) var<storage, read> q: array<vec4f>;
@group(0) @binding(1) var<storage, read> k: array<vec4f>;
@group(0) @binding(2) var<storage, read> v: array<vec4f>;
@group(0) @binding(3) var<storage, read_write> y: array<vec4f>;
@group(0) @binding(4) var<storage, read_write> spare: array<f32>;
@group(0) @binding(5) var<uniform> p: Params;

const SHARING = 3u;  // Queries in a group.
const QUADS = 16u;  // Vectors in a row.

fn score(query: u32, token: u32) -> f32 {
    let row = query / SHARING * p.tokens + token;
    var sum = 0.0;
    for (var i = 0u; i < QUADS; i++) { sum += dot(q[query * QUADS + i], k[row * QUADS + i]); }
    return sum / 8.0;
}

#if solution
// This reaches the pass mark and no more. It is here for the tests, and is never offered.
// @workgroups ceil(tokens / 64), groups * 3
@compute @workgroup_size(64)
fn first(@builtin(global_invocation_id) id: vec3u) {
    if (id.x < p.tokens) { spare[id.y * p.tokens + id.x] = score(id.y, id.x); }
}
#else
// @workgroups 1
@compute @workgroup_size(64)
fn first() {}
#endif

// A thread finds one vector of one query's result.
// @workgroups groups * 3
@compute @workgroup_size(QUADS)
fn second(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) t: u32) {
    let query = group.x;
    var peak = -3.4028234e38;
    var total = 0.0;
    var blend = vec4f(0.0);
    for (var token = 0u; token < p.tokens; token++) {
#if solution
        let own = spare[query * p.tokens + token];
#else
        let own = score(query, token);
#endif
        let raised = max(peak, own);
        let shrink = exp(peak - raised);
        let weight = exp(own - raised);
        total = total * shrink + weight;
        blend = blend * shrink + weight * v[(query / SHARING * p.tokens + token) * QUADS + t];
        peak = raised;
    }
    y[query * QUADS + t] = blend / total;
}
