/// Attention, back to the keys and values
///
/// For the same `y = softmax(q @ k.T / 2) @ v`, write the gradients `dk` and `dv`. You have `dy`,
/// and each query's `log_sum` and `average`.
///
/// Now a thread loads one key and its value, once, and goes through the queries. All threads want
/// the same ones, so bring their `q`, `dy`, `log_sum` and `average` through workgroup memory, a
/// block at a time and in one pass. Keep no scores, and store each result once.
///
/// Hint: It is `flash_attention` with the roles swapped. Each thread fetches one query of the
/// block, into four arrays in workgroup memory.
/// Hint: For each query, find `weight` and `d_score` just as in the last exercise. `dv` gathers
/// `weight * dy[i]`, and `dk` gathers `d_score * q[i] / 2`.
/// Hint: The last block may be short. A thread with no key must fetch all the same.
struct Params { queries: u32, keys: u32 }
@group(0) @binding(0) var<storage, read> q: array<vec4f>;
@group(0) @binding(1) var<storage, read> k: array<vec4f>;
@group(0) @binding(2) var<storage, read> v: array<vec4f>;
@group(0) @binding(3) var<storage, read> log_sum: array<f32>;
@group(0) @binding(4) var<storage, read> dy: array<vec4f>;
@group(0) @binding(5) var<storage, read> average: array<f32>;
@group(0) @binding(6) var<storage, read_write> dk: array<vec4f>;
@group(0) @binding(7) var<storage, read_write> dv: array<vec4f>;
@group(0) @binding(8) var<uniform> p: Params;

const BLOCK = 32u;
#if solution
var<workgroup> block_q: array<vec4f, BLOCK>;
var<workgroup> block_dy: array<vec4f, BLOCK>;
var<workgroup> block_log_sum: array<f32, BLOCK>;
var<workgroup> block_average: array<f32, BLOCK>;
#endif

@compute @workgroup_size(BLOCK)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) t: u32) {
#if solution
    // A thread with no key repeats the last one's work, and stores nothing.
    let j = min(id.x, p.keys - 1u);
    let key = k[j];
    let value = v[j];
    var d_key = vec4f(0.0);
    var d_value = vec4f(0.0);
    for (var start = 0u; start < p.queries; start += BLOCK) {
        let count = min(BLOCK, p.queries - start);
        if (t < count) {
            block_q[t] = q[start + t];
            block_dy[t] = dy[start + t];
            block_log_sum[t] = log_sum[start + t];
            block_average[t] = average[start + t];
        }
        workgroupBarrier();  // The block is whole.
        for (var i = 0u; i < count; i++) {
            let query = block_q[i];
            let upstream = block_dy[i];
            let weight = exp(dot(query, key) / 2.0 - block_log_sum[i]);
            let d_score = weight * (dot(upstream, value) - block_average[i]);
            d_value += weight * upstream;
            d_key += d_score * query;
        }
        workgroupBarrier();  // All have finished with it.
    }
    if (id.x < p.keys) {
        dk[id.x] = d_key / 2.0;
        dv[id.x] = d_value;
    }
#else
    // Your code here.
#endif
}
