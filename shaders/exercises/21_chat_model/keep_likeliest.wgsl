/// Keep the likeliest
///
/// There are `n` candidates, each a score and a token. Each block of 256 has one workgroup, which
/// keeps its `k` highest scores, in falling order, along with their tokens. Of equal scores, the
/// earlier comes first. Block `b` writes them from `b * k` onward, in `kept_scores` and
/// `kept_tokens`. `k` is at most 64. The last block may be short, and if it has fewer than `k`
/// candidates it keeps them all.
///
/// Load each candidate from global memory at most twice, and store only those that are kept.
///
/// Hint: You need not sort. If a candidate knows how many in its block come before it, its rank, it
/// knows whether it is kept, and where.
/// Hint: Put the block's scores in `block`, and wait. Then each thread counts those that are higher
/// than its own, or equal and earlier. Without the second rule, two threads would get one place.
struct Params { n: u32, k: u32 }
@group(0) @binding(0) var<storage, read> scores: array<f32>;
@group(0) @binding(1) var<storage, read> tokens: array<u32>;
@group(0) @binding(2) var<storage, read_write> kept_scores: array<f32>;
@group(0) @binding(3) var<storage, read_write> kept_tokens: array<u32>;
@group(0) @binding(4) var<uniform> p: Params;

const BLOCK = 256u;
var<workgroup> block: array<f32, BLOCK>;

@compute @workgroup_size(BLOCK)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) t: u32) {
    let first = group.x * BLOCK;
    let count = min(BLOCK, p.n - first);
#if solution
    if (t < count) { block[t] = scores[first + t]; }
    workgroupBarrier();
    if (t >= count) { return; }
    let mine = block[t];
    var rank = 0u;
    for (var other = 0u; other < count; other++) {
        let score = block[other];
        rank += u32(score > mine || (score == mine && other < t));
    }
    if (rank < p.k) {
        kept_scores[group.x * p.k + rank] = mine;
        kept_tokens[group.x * p.k + rank] = tokens[first + t];
    }
#else
    // Your code here.
#endif
}
