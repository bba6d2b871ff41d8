// Convolution as a matmul: (filters × taps) times (taps × output positions).
#include "conv/geometry.wgsl"

@group(0) @binding(0) var<storage, read> x: array<scalar>;
@group(0) @binding(1) var<storage, read> weight: array<scalar>;
#if has_bias
@group(0) @binding(2) var<storage, read> bias: array<scalar>;
fn add_bias(feature: u32, sum: f32) -> f32 { return sum + f32(bias[feature]); }
#else
fn add_bias(feature: u32, sum: f32) -> f32 { return sum; }
#endif
@group(0) @binding(3) var<storage, read_write> out: array<scalar>;
@group(0) @binding(4) var<uniform> p: Params;

#include "conv/patches.wgsl"

fn load_a(group: u32, feature: u32, tap: u32) -> f32 {
    return f32(weight[(group * FILTERS + feature) * CHANNELS * TAPS + tap]);
}

fn load_b(group: u32, position: u32, tap: u32) -> f32 { return pixel_under(group, tap, position); }

fn store_c(group: u32, feature: u32, position: u32, sum: f32) {
    out[output_index(group, feature, position)] = scalar(add_bias(group * FILTERS + feature, sum));
}

#include "conv/product.wgsl"
