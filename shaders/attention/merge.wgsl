// Joins the slices of one_query.wgsl. Each is a weighted mean of its own values, so the whole is a
// mean of those, weighted by the slices' totals. A thread takes one quad of one query's result.
#set inputs = []
#set outputs = [("out", value_width)]
#include "attention/operands.wgsl"
@group(0) @binding(3) var<storage, read> parts: array<vec4f>;
@group(0) @binding(4) var<storage, read> part_log_totals: array<f32>;
@group(0) @binding(5) var<storage, read_write> log_totals: array<f32>;

const THREADS = {{ threads }}u;
const SLICES = {{ slices }}u;

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) grid: vec3u,
    @builtin(local_invocation_index) index: u32,
) {
    let thread = job_number(group, grid) * THREADS + index;
    let row = thread / OUT.quads;
    let quad = thread % OUT.quads;
    if (row >= p.batch * p.heads * p.queries) { return; }

    var peak = LOWEST;
#for slice in range(slices)
    peak = max(peak, part_log_totals[row * SLICES + {{ slice }}u]);
#endfor
    var total = 0.0;
    var sum = vec4f(0.0);
#for slice in range(slices)
    let weight{{ slice }} = exp2(part_log_totals[row * SLICES + {{ slice }}u] - peak);
    total += weight{{ slice }};
    sum += weight{{ slice }} * parts[(row * SLICES + {{ slice }}u) * OUT.quads + quad];
#endfor
    store_out(row, quad, sum / total);
    if (quad == 0u) { log_totals[row] = peak + log2(total); }
}
