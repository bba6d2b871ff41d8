// The first of backward's three launches. The softmax's gradient subtracts, from the gradient of
// each share, their weighted mean over the row. That mean equals dot(out, grad_out), which needs
// no scores. A thread finds it for one query, and puts it beside what forward left.
#set inputs = [("out", value_width), ("grad_out", value_width)]
#set outputs = []
#include "attention/operands.wgsl"
@group(0) @binding(4) var<storage, read> log_totals: array<f32>;
@group(0) @binding(5) var<storage, read_write> statistics: array<vec2f>;

const THREADS = {{ threads }}u;

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) grid: vec3u,
    @builtin(local_invocation_index) index: u32,
) {
    let row = job_number(group, grid) * THREADS + index;
    if (row >= p.batch * p.heads * p.queries) { return; }
    var products = vec4f(0.0);
#for quad in range((value_width + 3) // 4)
    products += load_out(row, {{ quad }}) * load_grad_out(row, {{ quad }});
#endfor
    statistics[row] = vec2f(log_totals[row], sum_of(products));
}
