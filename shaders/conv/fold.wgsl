// The image's gradient from the gradient of every window, which a matmul has left in `patches` as
// (planes, taps, outputs). One thread takes one pixel, and visits only the windows that cover it.
#include "conv/geometry.wgsl"
#include "common/grid.wgsl"

struct Params { count: u32 }

@group(0) @binding(0) var<storage, read> patches: array<f32>;
@group(0) @binding(1) var<storage, read_write> out: array<scalar>;
@group(0) @binding(2) var<uniform> p: Params;

// What a pixel gets from the window that is `back` outputs before the last to start at or before it.
fn share(pixel: vec3u, back: vec2u) -> f32 {
    let padded = pixel.xy + BORDER;
    let at = padded / STRIDE - back;  // Negative wraps round to huge.
    let offset = padded % STRIDE + back * STRIDE;
    let tap = offset / DILATION;
    if (any(at >= OUTPUT) || any(tap >= WINDOW) || any(tap * DILATION != offset)) { return 0.0; }
    return patches[(pixel.z * TAPS + tap.y * WINDOW.x + tap.x) * OUTPUTS + at.y * OUTPUT.x + at.x];
}

@compute @workgroup_size({{ workgroup_size }})
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) grid: vec3u) {
    let i = thread_number(id, grid);
    if (i >= p.count) { return; }
    let pixel = unravel(i, IMAGE);

    var sum = 0.0;
    for (var up = 0u; up <= (WINDOW.y - 1u) * DILATION.y / STRIDE.y; up++) {
#for left in range((window[1] - 1) * dilation[1] // stride[1] + 1)
        sum += share(pixel, vec2u({{ left }}, up));
#endfor
    }
    out[i] = scalar(sum);
}
