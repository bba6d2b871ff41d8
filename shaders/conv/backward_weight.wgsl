// The weight's gradient as a matmul: (filters × output positions) times (output positions × taps).
// The result is small and the sum long, so workgroups take slices of it, which are added later.
#include "conv/geometry.wgsl"

alias Result = {{ result }};

@group(0) @binding(0) var<storage, read> grad_out: array<scalar>;
@group(0) @binding(1) var<storage, read> x: array<scalar>;
@group(0) @binding(3) var<storage, read_write> out: array<Result>;

#include "conv/patches.wgsl"

fn load_a(group: u32, feature: u32, position: u32) -> f32 {
    let plane = (over(position, OUTPUTS) * GROUPS + group) * FILTERS + feature;
    return f32(grad_out[plane * OUTPUTS + position % OUTPUTS]);
}

fn load_b(group: u32, tap: u32, position: u32) -> f32 { return pixel_under(group, tap, position); }

fn store_c4(part: u32, feature: u32, tap: u32, sums: vec4f) {
    if (feature >= p.m) { return; }
    let at = ((part % p.slices * GROUPS + part / p.slices) * p.m + feature) * p.n + tap;
#for j in range(4)
    if (tap + {{ j }}u < p.n) { out[at + {{ j }}u] = Result(sums[{{ j }}]); }
#endfor
}

#include "conv/gathered.wgsl"
#include "conv/product.wgsl"
