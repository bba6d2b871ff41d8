// A 1×1 convolution whose planes are a multiple of 4 long. It only mixes channels, so B is the
// images as they lie, and is read in vec4s. With the weight transposed, it is the images' gradient.
#include "conv/geometry.wgsl"

const PLANE = PIXELS;

@group(0) @binding(0) var<storage, read> x: array<vec4<scalar>>;
@group(0) @binding(1) var<storage, read> weight: array<scalar>;

fn load_a(group: u32, row: u32, k: u32) -> f32 {
    return f32(weight[group * p.m * p.k + select(row * p.k + k, k * p.m + row, TRANSPOSE_A)]);
}

fn load_b4(group: u32, column: u32, k: u32) -> vec4f {
    if (k >= p.k) { return vec4f(0.0); }
    return vec4f(x[index_in_images(group, p.k, k, min(column, p.n - 4u)) / 4u]);
}

#include "conv/planes.wgsl"
#include "conv/product.wgsl"
