/// Draw a token
///
/// There are `cols` candidates, each a score and a token. Each of the `rows` rows of `noise` is one
/// draw, and has one workgroup. Write to `drawn` the token of the candidate with the highest
///
///     score + temperature * noise
///
/// No two are equal. Keep the loads coalesced, and combine the threads' candidates in a tree.
///
/// Hint: This is lesson 6's `row_argmax`, with a sum in place of each element. Only `noise` has rows.
/// Hint: A thread with no candidate must lose to any score, however low. What is stored at the end is
/// the winner's token, not its column.
struct Params { rows: u32, cols: u32, temperature: f32 }
@group(0) @binding(0) var<storage, read> scores: array<f32>;
@group(0) @binding(1) var<storage, read> tokens: array<u32>;
@group(0) @binding(2) var<storage, read> noise: array<f32>;
@group(0) @binding(3) var<storage, read_write> drawn: array<u32>;
@group(0) @binding(4) var<uniform> p: Params;

struct Candidate { value: f32, col: u32 }

const WG = 64u;
var<workgroup> best: array<Candidate, WG>;

@compute @workgroup_size(WG)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) t: u32) {
    let row = group.x;
#if solution
    var mine = Candidate(-3.4028234e38, 0u);
    for (var col = t; col < p.cols; col += WG) {
        let value = scores[col] + p.temperature * noise[row * p.cols + col];
        if (value > mine.value) { mine = Candidate(value, col); }
    }
    best[t] = mine;
    for (var gap = WG / 2u; gap > 0u; gap /= 2u) {
        workgroupBarrier();
        if (t < gap && best[t + gap].value > best[t].value) { best[t] = best[t + gap]; }
    }
    if (t == 0u) { drawn[row] = tokens[best[0].col]; }
#else
    // Your code here.
#endif
}
