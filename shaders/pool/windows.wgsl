// What the pooling kernels share. Pairs are (x, y), and a plane is one channel of one image.
#include "common/grid.wgsl"

struct Params { count: u32 }
@group(0) @binding(3) var<uniform> p: Params;

// Constants, so that the compiler turns each division into a multiplication.
const IMAGE = vec2i({{ image[1] }}, {{ image[0] }});
const OUTPUT = vec2i({{ output[1] }}, {{ output[0] }});
const WINDOW = vec2i({{ window[1] }}, {{ window[0] }});
const STRIDE = vec2i({{ stride[1] }}, {{ stride[0] }});
const BORDER = vec2i({{ border[1] }}, {{ border[0] }});

// A rectangle, from `first` up to but not including `end`.
struct Box { first: vec2i, end: vec2i }

// A flat index over planes of the given size, as (x, y, plane).
fn unravel(i: i32, size: vec2i) -> vec3i {
    return vec3i(i % size.x, i / size.x % size.y, i / (size.x * size.y));
}

// The part of an output's window that is inside the image, or within `margin` of it.
fn window_of(position: vec2i, margin: vec2i) -> Box {
    let corner = position * STRIDE - BORDER;
    return Box(max(corner, -margin), min(corner + WINDOW, IMAGE + margin));
}

// The outputs whose windows cover a pixel. Windows overlap, so in the backward pass threads that
// each took an output would race to add to a pixel. Instead each takes a pixel, and visits these.
fn outputs_over(pixel: vec2i) -> Box {
    let padded = pixel + BORDER;
    let first = max(padded - WINDOW + STRIDE, vec2i(0)) / STRIDE;
    return Box(first, min(padded / STRIDE + 1, OUTPUT));
}

// What an output's average divides by.
fn area(position: vec2i, count_padding: bool) -> f32 {
    let window = window_of(position, select(vec2i(0), BORDER, count_padding));
    let sides = window.end - window.first;
    return f32(sides.x * sides.y);
}
