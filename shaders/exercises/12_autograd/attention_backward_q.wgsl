/// Attention, back to the queries
///
/// The forward pass computed `y = softmax(q @ k.T / 2) @ v`, and saved `y` and each query's
/// `log_sum`. Every row is one `vec4f`, and scores can be large. Given `dy`, write the gradient of
/// `q` to `dq`. Write each query's `average` too, which the next exercise needs.
///
/// A thread has one query. Let it load that query's own numbers once, before its loop, and each key
/// and value at most once. Keep no scores, and store each result once.
///
/// Hint: `average` is `dot(dy[i], y[i])`, so it is known before the loop starts.
/// Hint: For each key, make its weight again as `exp(score - log_sum[i])`. The gradient of that
/// weight is `dot(dy[i], v[j])`.
/// Hint: The score was `dot(q[i], k[j]) / 2`, so its slope with respect to the query is `k[j] / 2`.
struct Params { queries: u32, keys: u32 }
@group(0) @binding(0) var<storage, read> q: array<vec4f>;
@group(0) @binding(1) var<storage, read> k: array<vec4f>;
@group(0) @binding(2) var<storage, read> v: array<vec4f>;
@group(0) @binding(3) var<storage, read> y: array<vec4f>;
@group(0) @binding(4) var<storage, read> log_sum: array<f32>;
@group(0) @binding(5) var<storage, read> dy: array<vec4f>;
@group(0) @binding(6) var<storage, read_write> dq: array<vec4f>;
@group(0) @binding(7) var<storage, read_write> average: array<f32>;
@group(0) @binding(8) var<uniform> p: Params;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let i = id.x;
    if (i >= p.queries) { return; }
#if solution
    let query = q[i];
    let upstream = dy[i];
    let shift = log_sum[i];
    let usual = dot(upstream, y[i]);
    var sum = vec4f(0.0);
    for (var j = 0u; j < p.keys; j++) {
        let key = k[j];
        let weight = exp(dot(query, key) / 2.0 - shift);
        let d_score = weight * (dot(upstream, v[j]) - usual);
        sum += d_score * key;
    }
    dq[i] = sum / 2.0;
    average[i] = usual;
#else
    // Your code here.
#endif
}
