// The gradient of the mean loss: each probability, less 1 at the target class, over the rows.
// One thread serves ITEMS elements, a workgroup's width apart so that neighbours stay coalesced.
struct Params { rows: u32, classes: u32 }

@group(0) @binding(0) var<storage, read> log_p: array<scalar>;
@group(0) @binding(1) var<storage, read> targets: array<{{ index }}>;
@group(0) @binding(2) var<storage, read> grad: scalar;
@group(0) @binding(3) var<storage, read_write> grad_logits: array<scalar>;
@group(0) @binding(4) var<uniform> p: Params;

const WG = {{ workgroup_size }}u;
const ITEMS = {{ items }}u;

#include "common/grid.wgsl"

fn differentiate(i: u32) {
    if (i >= p.rows * p.classes) { return; }
    let is_target = i % p.classes == u32(targets[i / p.classes]);
    grad_logits[i] = scalar((exp(f32(log_p[i])) - f32(is_target)) * f32(grad) / f32(p.rows));
}

@compute @workgroup_size({{ workgroup_size }})
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) grid: vec3u) {
    let t = thread_number(id, grid);
    let first = t / WG * WG * ITEMS + t % WG;
    #for item in range(items)
    differentiate(first + {{ item }}u * WG);
    #endfor
}
