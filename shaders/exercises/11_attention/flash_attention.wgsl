/// Fused attention, in blocks
///
/// Now each of `queries` queries attends to all of `keys` keys, with no mask:
///
///     y = softmax(q @ k.T / 2) @ v
///
/// Every row is one `vec4f`, and scores can be large. All threads want the same keys and values, so
/// bring them through workgroup memory a block at a time, in one pass, while each thread keeps its
/// query in a variable. With online softmax, that is the whole idea of FlashAttention.
///
/// Hint: The outer loop is a tiled matmul's: each thread fetches one key and one value, all wait,
/// each goes through the block, all wait.
/// Hint: The running maximum, sum and blend carry on from one block to the next.
/// Hint: The last block may be short, and padding it with zeros is wrong here, since a score of 0
/// still gets a weight. A thread with no query must fetch all the same.
struct Params { queries: u32, keys: u32 }
@group(0) @binding(0) var<storage, read> q: array<vec4f>;
@group(0) @binding(1) var<storage, read> k: array<vec4f>;
@group(0) @binding(2) var<storage, read> v: array<vec4f>;
@group(0) @binding(3) var<storage, read_write> y: array<vec4f>;
@group(0) @binding(4) var<uniform> p: Params;

const BLOCK = 32u;
#if solution
var<workgroup> block_k: array<vec4f, BLOCK>;
var<workgroup> block_v: array<vec4f, BLOCK>;
#endif

@compute @workgroup_size(BLOCK)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) t: u32) {
#if solution
    var query = vec4f(0.0);
    if (id.x < p.queries) { query = q[id.x]; }
    var peak = -3.4028234e38;
    var sum = 0.0;
    var blend = vec4f(0.0);
    for (var start = 0u; start < p.keys; start += BLOCK) {
        let count = min(BLOCK, p.keys - start);
        if (t < count) {
            block_k[t] = k[start + t];
            block_v[t] = v[start + t];
        }
        workgroupBarrier();  // The block is whole.
        for (var j = 0u; j < count; j++) {
            let score = dot(query, block_k[j]) / 2.0;
            let raised = max(peak, score);
            let shrink = exp(peak - raised);
            let weight = exp(score - raised);
            sum = sum * shrink + weight;
            blend = blend * shrink + weight * block_v[j];
            peak = raised;
        }
        workgroupBarrier();  // All have finished with it.
    }
    if (id.x < p.queries) { y[id.x] = blend / sum; }
#else
    // Your code here.
#endif
}
