/// Attention for one query
///
/// Each row of `q`, which has the shape `(heads, width)`, has one workgroup. Each run of `heads /
/// kv_heads` rows shares one head of the cache. `keys` has the shape `(kv_heads, width, context)`
/// and `values` the shape `(kv_heads, context, width)`. Over the tokens from 0 up to and including
/// `place[0]`, work out that row of `y`:
///
///     y = softmax(q @ keys / sqrt(width)) @ values
///
/// `width` is at most 64, and `context` at most 1,024. A workgroup may load each key and value only
/// once, and none past `place[0]`, where the cache holds rubbish. Keep the loads coalesced.
///
/// Hint: There is only one row of scores, so it fits in `scores`. Fill it with a thread for each
/// token, starting at `t` and stepping by `WG`. Then it is a softmax of one row, as in lesson 11.
/// Hint: For the blend, change over to a thread for each column, which goes down the tokens. Every
/// score must be stored before that starts.
/// Hint: That passes, but leaves most of 256 threads idle. `WG / width` teams can each take a share of
/// the tokens, and add up their blends through `partial`.
struct Params { heads: u32, kv_heads: u32, width: u32, context: u32 }
@group(0) @binding(0) var<storage, read> q: array<f32>;
@group(0) @binding(1) var<storage, read> keys: array<f32>;
@group(0) @binding(2) var<storage, read> values: array<f32>;
@group(0) @binding(3) var<storage, read> place: array<u32>;
@group(0) @binding(4) var<storage, read_write> y: array<f32>;
@group(0) @binding(5) var<uniform> p: Params;

const WG = 256u;
var<workgroup> scores: array<f32, 1024>;
var<workgroup> partial: array<f32, WG>;

#include "exercises/given/workgroup_max.wgsl"

#include "exercises/given/workgroup_sum.wgsl"

@compute @workgroup_size(WG)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) t: u32) {
    let head = group.x;
#if solution
    let first = head / (p.heads / p.kv_heads) * p.width * p.context;
    let count = place[0] + 1u;
    var mine = -3.4028234e38;
    for (var token = t; token < count; token += WG) {
        var score = 0.0;
        for (var i = 0u; i < p.width; i++) {
            score += q[head * p.width + i] * keys[first + i * p.context + token];
        }
        scores[token] = score * inverseSqrt(f32(p.width));
        mine = max(mine, scores[token]);
    }
    let peak = workgroup_max(t, mine);
    var sum = 0.0;
    for (var token = t; token < count; token += WG) {
        scores[token] = exp(scores[token] - peak);
        sum += scores[token];
    }
    let total = workgroup_sum(t, sum);

    let teams = min(WG / p.width, 8u);
    let team = t / p.width;
    var blend = 0.0;
    for (var token = team; team < teams && token < count; token += teams) {
        blend += scores[token] * values[first + token * p.width + t % p.width];
    }
    partial[t] = blend;
    workgroupBarrier();
    if (team > 0u) { return; }
    for (var other = 1u; other < teams; other++) { blend += partial[other * p.width + t]; }
    y[head * p.width + t] = blend / total;
#else
    // Your code here.
#endif
}
