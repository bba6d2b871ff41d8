// Convolution as a matmul: (filters × taps) times (taps × output positions).
#include "conv/geometry.wgsl"

@group(0) @binding(0) var<storage, read> x: array<scalar>;
@group(0) @binding(1) var<storage, read> weight: array<scalar>;

#include "conv/patches.wgsl"

fn load_a(group: u32, feature: u32, tap: u32) -> f32 {
    return f32(weight[(group * FILTERS + feature) * CHANNELS * TAPS + tap]);
}

fn load_b(group: u32, position: u32, tap: u32) -> f32 { return pixel_under(group, tap, position); }

const PLANE = OUTPUTS;

#include "conv/gathered.wgsl"
#include "conv/planes.wgsl"
#include "conv/product.wgsl"
