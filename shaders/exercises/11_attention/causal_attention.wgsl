/// Attention without the scores
///
/// Each of `n` tokens has a query, a key and a value of 4 numbers, one `vec4f`. Token `i` attends
/// to the tokens from 0 to `i`, itself included:
///
///     score[j] = dot(q[i], k[j]) / 2
///     y[i] = the sum of softmax(score)[j] * v[j]
///
/// Give each query one thread, which loads its query once, loads each key and value once, and
/// stores no score. Scores can be large.
///
/// Hint: This is online softmax with one more running total: the values so far, each times its
/// exponential.
/// Hint: When the maximum rises, that total needs the same correction as the sum. Divide one by the
/// other at the very end.
struct Params { n: u32 }
@group(0) @binding(0) var<storage, read> q: array<vec4f>;
@group(0) @binding(1) var<storage, read> k: array<vec4f>;
@group(0) @binding(2) var<storage, read> v: array<vec4f>;
@group(0) @binding(3) var<storage, read_write> y: array<vec4f>;
@group(0) @binding(4) var<uniform> p: Params;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let i = id.x;
    if (i >= p.n) { return; }
#if solution
    let query = q[i];
    var peak = -3.4028234e38;
    var sum = 0.0;
    var blend = vec4f(0.0);
    for (var j = 0u; j <= i; j++) {
        let score = dot(query, k[j]) / 2.0;
        let raised = max(peak, score);
        let shrink = exp(peak - raised);
        let weight = exp(score - raised);
        sum = sum * shrink + weight;
        blend = blend * shrink + weight * v[j];
        peak = raised;
    }
    y[i] = blend / sum;
#else
    // Your code here.
#endif
}
