// One step of AdamW, in place. One thread updates one weight and its two running averages.
// In tensor arithmetic this would be a dozen launches for each parameter.
struct Params { count: u32, rate1: f32, rate2: f32, keep: f32, lr: f32, boost: f32, eps: f32 }

@group(0) @binding(0) var<storage, read> grad: array<scalar>;
@group(0) @binding(1) var<storage, read_write> weight: array<scalar>;
@group(0) @binding(2) var<storage, read_write> mean: array<f32>;
@group(0) @binding(3) var<storage, read_write> square: array<f32>;
@group(0) @binding(4) var<uniform> p: Params;

#include "common/grid.wgsl"

@compute @workgroup_size({{ workgroup_size }})
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) grid: vec3u) {
    let i = thread_number(id, grid);
    if (i >= p.count) { return; }
    let g = f32(grad[i]);
    let m = mean[i] + (g - mean[i]) * p.rate1;
    let v = square[i] + (g * g - square[i]) * p.rate2;
    weight[i] = scalar(f32(weight[i]) * p.keep - p.lr * m / (sqrt(v * p.boost) + p.eps));
    mean[i] = m;
    square[i] = v;
}
