// The weight's gradient as a matmul: (filters × output positions) times (output positions × taps).
// The result is small and the sum long, so workgroups take slices of it, which are added later.
#include "conv/geometry.wgsl"

@group(0) @binding(0) var<storage, read> grad_out: array<scalar>;
@group(0) @binding(1) var<storage, read> x: array<scalar>;
@group(0) @binding(2) var<storage, read_write> partials: array<f32>;
@group(0) @binding(3) var<uniform> p: Params;

#include "conv/patches.wgsl"

fn load_a(group: u32, feature: u32, position: u32) -> f32 {
    return f32(grad_out[output_index(group, feature, position)]);
}

fn load_b(group: u32, tap: u32, position: u32) -> f32 { return pixel_under(group, tap, position); }

fn store_c(part: u32, feature: u32, tap: u32, sum: f32) {
    partials[(part * p.m + feature) * p.n + tap] = sum;
}

#include "conv/product.wgsl"
