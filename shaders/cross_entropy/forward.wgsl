// Each row's loss: minus the logarithm of the probability that it gives to its target class.
// One thread serves one row.
struct Params { rows: u32, classes: u32 }

@group(0) @binding(0) var<storage, read> log_p: array<scalar>;
@group(0) @binding(1) var<storage, read> targets: array<{{ index }}>;
@group(0) @binding(2) var<storage, read_write> losses: array<scalar>;
@group(0) @binding(3) var<uniform> p: Params;

#include "common/grid.wgsl"

@compute @workgroup_size({{ workgroup_size }})
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) grid: vec3u) {
    let row = thread_number(id, grid);
    if (row < p.rows) { losses[row] = -log_p[row * p.classes + u32(targets[row])]; }
}
