// What the pooling kernels share. Pairs are (x, y), and a plane is one channel of one image.
struct Params { count: u32, image: vec2i, output: vec2i, window: vec2i, stride: vec2i, border: vec2i }

#include "common/folded_grid.wgsl"

// A flat index over planes of the given size, as (x, y, plane).
fn unravel(i: i32, size: vec2i) -> vec3i {
    return vec3i(i % size.x, i / size.x % size.y, i / (size.x * size.y));
}

// What an average divides by: the part of the window inside the image, or inside its padding.
fn area(position: vec2i) -> f32 {
    let margin = {{ "p.border" if count_padding else "vec2i(0)" }};
    let corner = position * p.stride - p.border;
    let sides = min(corner + p.window, p.image + margin) - max(corner, -margin);
    return f32(sides.x * sides.y);
}
