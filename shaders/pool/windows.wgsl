// What the pooling kernels share. Pairs are (x, y), and a plane is one channel of one image.
#include "common/grid.wgsl"

struct Params { count: u32, image: vec2i, output: vec2i, window: vec2i, stride: vec2i, border: vec2i }
@group(0) @binding(3) var<uniform> p: Params;

// A rectangle, from `first` up to but not including `end`.
struct Box { first: vec2i, end: vec2i }

// A flat index over planes of the given size, as (x, y, plane).
fn unravel(i: i32, size: vec2i) -> vec3i {
    return vec3i(i % size.x, i / size.x % size.y, i / (size.x * size.y));
}

// The part of an output's window that is inside the image, or within `margin` of it.
fn window_of(position: vec2i, margin: vec2i) -> Box {
    let corner = position * p.stride - p.border;
    return Box(max(corner, -margin), min(corner + p.window, p.image + margin));
}

// The outputs whose windows cover a pixel. Windows overlap, so in the backward pass threads that
// each took an output would race to add to a pixel. Instead each takes a pixel, and visits these.
fn outputs_over(pixel: vec2i) -> Box {
    let padded = pixel + p.border;
    let first = max(padded - p.window + p.stride, vec2i(0)) / p.stride;
    return Box(first, min(padded / p.stride + 1, p.output));
}

// What an output's average divides by.
fn area(position: vec2i, count_padding: bool) -> f32 {
    let window = window_of(position, select(vec2i(0), p.border, count_padding));
    let sides = window.end - window.first;
    return f32(sides.x * sides.y);
}
