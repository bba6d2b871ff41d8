// What the direct kernels share. They serve groups with too few filters to fill a matmul's tile,
// as in a depthwise convolution. A thread works on a *strip*: STRIP values, one below the other.
// Their windows overlap, so one load serves several, and neighbouring threads read neighbours.
#include "conv/geometry.wgsl"
#include "common/grid.wgsl"

const STRIP = {{ strip }}u;

@group(0) @binding(0) var<storage, read> source: array<scalar>;

// A value of `source`, whose planes have this size, or 0 outside. Negative wraps round to huge.
fn value_at(size: vec2u, plane: u32, column: u32, row: u32) -> f32 {
    if (column >= size.x || row >= size.y) { return 0.0; }
    return f32(source[(plane * size.y + row) * size.x + column]);
}

// The ith strip over planes of the given size, as (x, the y of its top, plane).
fn strip_at(i: u32, size: vec2u) -> vec3u {
    return unravel(i, vec2u(size.x, (size.y + STRIP - 1u) / STRIP)) * vec3u(1u, STRIP, 1u);
}
