// For each chunk but the first, what it adds to a run that began in an earlier one.
// One thread sums one column of one chunk.
#include "index/runs.wgsl"

@group(0) @binding(3) var<storage, read_write> carries: array<f32>;

@compute @workgroup_size({{ workgroup_size }})
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) grid: vec3u) {
    let i = thread_number(id, grid);
    if (i >= p.count) { return; }
    let first = (i / p.width + 1u) * p.chunk;
    if (!starts_run(first)) { carries[i] = sum_from(first, i % p.width); }
}
