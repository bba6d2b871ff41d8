// The image's gradient as a matmul: (channels × taps) times (taps × pixels), where a tap is now a
// filter and a place in the window. A pixel collects from every output whose window covered it.
#include "conv/geometry.wgsl"

@group(0) @binding(0) var<storage, read> grad_out: array<scalar>;
@group(0) @binding(1) var<storage, read> weight: array<scalar>;

fn load_a(group: u32, channel: u32, tap: u32) -> f32 {
    return f32(weight[((group * FILTERS + over(tap, TAPS)) * CHANNELS + channel) * TAPS + tap % TAPS]);
}

fn load_b(group: u32, pixel_index: u32, tap_index: u32) -> f32 {
    let tap = unravel(tap_index, WINDOW);
    let pixel = unravel(pixel_index, IMAGE);
    let corner = pixel.xy + BORDER - tap.xy * DILATION;  // Negative wraps round to huge.
    let at = corner / STRIDE;
    if (any(at * STRIDE != corner) || any(at >= OUTPUT)) { return 0.0; }
    let plane = (pixel.z * GROUPS + group) * FILTERS + tap.z;
    return f32(grad_out[plane * OUTPUTS + at.y * OUTPUT.x + at.x]);
}

const PLANE = PIXELS;

#include "conv/gathered.wgsl"
#include "conv/planes.wgsl"
#include "conv/product.wgsl"
