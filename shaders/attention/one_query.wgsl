// Attention for a query or a few, as when a model writes. There is no block of queries to share
// the keys, so the work is to read them, and all of the GPU should take part. The keys are split
// into slices, and a workgroup takes one query through one slice.
//
// A *team* of threads lies along a row, a quad to each. It takes four keys a step, and keeps an
// online softmax of its own. At the end the teams' results are merged, and if there are several
// slices, merge.wgsl does the same for those.
#set inputs = [("q", width), ("k", width), ("v", value_width)]
#set outputs = [("out", value_width)] if slices == 1 else []
#include "attention/operands.wgsl"
@group(0) @binding(6) var<storage, read_write> log_totals: array<f32>;

const THREADS = {{ threads }}u;
const TEAM_SIZE = {{ team_size }}u;
const TEAMS = THREADS / TEAM_SIZE;
const SLICES = {{ slices }}u;

#if slices == 1
fn store(row: u32, quad: u32, values: vec4f) { store_out(row, quad, values); }
#else
@group(0) @binding(5) var<storage, read_write> parts: array<vec4f>;
fn store(part: u32, quad: u32, values: vec4f) {
    if (quad < V.quads) { parts[part * V.quads + quad] = values; }
}
#endif

var<workgroup> posted: array<array<vec4f, TEAM_SIZE + 1u>, TEAMS>;
var<workgroup> team_peaks: array<f32, TEAMS>;
var<workgroup> team_totals: array<f32, TEAMS>;

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) grid: vec3u,
    @builtin(local_invocation_index) index: u32,
) {
    // Neighbouring workgroups take the queries that share a slice, so that the cache serves most.
    let job = job_number(group, grid);
    let all_queries = p.batch * p.heads * p.queries;
    let slice = job / all_queries;
    if (slice >= SLICES) { return; }
    let head = job % all_queries / p.queries;
    let row = row_of(query_head(head), job % p.queries);
    let keys = key_head(head / p.sharing);
    let seen = end_of_view(job % p.queries, keys.tokens);
    let slice_length = (seen + SLICES - 1u) / SLICES;
    let end = min((slice + 1u) * slice_length, seen);
    let team = index / TEAM_SIZE;
    let quad = index % TEAM_SIZE;
    let query = load_q(row, quad);

    var peak = LOWEST;
    var total = 0.0;
    var sum = vec4f(0.0);
    for (var start = slice * slice_length; start < end; start += 4u * TEAMS) {
        let tokens = start + team + TEAMS * vec4u(0, 1, 2, 3);
        let rows = keys.first + min(tokens, vec4u(end - 1u)) * keys.step;
        let four_keys = mat4x4f(load_k(rows.x, quad), load_k(rows.y, quad), load_k(rows.z, quad), load_k(rows.w, quad));
        let four_values = mat4x4f(load_v(rows.x, quad), load_v(rows.y, quad), load_v(rows.z, quad), load_v(rows.w, quad));
        posted[team][quad] = query * four_keys;
        workgroupBarrier();
        var dots = vec4f(0.0);
#for other in range((width + 3) // 4)
        dots += posted[team][{{ other }}];
#endfor
        workgroupBarrier();

        let scores = select(vec4f(HIDDEN), dots * (p.scale * LOG2_E), tokens < vec4u(end));
        let new_peak = max(peak, max_of(scores));
        let shrink = exp2(peak - new_peak);
        let shares = exp2(scores - new_peak);
        peak = new_peak;
        total = total * shrink + sum_of(shares);
        sum = sum * shrink + four_values * shares;
    }

    posted[team][quad] = sum;
    if (quad == 0u) {
        team_peaks[team] = peak;
        team_totals[team] = total;
    }
    workgroupBarrier();
    if (team > 0u) { return; }
    for (var other = 1u; other < TEAMS; other++) {
        let new_peak = max(peak, team_peaks[other]);
        let shrink = exp2(vec2f(peak, team_peaks[other]) - new_peak);
        peak = new_peak;
        total = total * shrink.x + team_totals[other] * shrink.y;
        sum = sum * shrink.x + posted[other][quad] * shrink.y;
    }
    store(row * SLICES + slice, quad, sum / at_least_one(total));
    if (quad == 0u) { log_totals[row * SLICES + slice] = peak + log2(at_least_one(total)); }
}
