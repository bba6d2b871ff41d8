// The gradient of pooling. Windows overlap, so threads that each took an output would race to add
// to a pixel. Instead one thread takes one pixel, and collects from the windows that covered it.
#include "pool/windows.wgsl"

@group(0) @binding(0) var<storage, read> grad_out: array<scalar>;
@group(0) @binding(1) var<storage, read_write> grad_x: array<scalar>;
#if op == "max"
@group(0) @binding(2) var<storage, read> winners: array<i32>;
#endif
@group(0) @binding(3) var<uniform> p: Params;

@compute @workgroup_size({{ workgroup_size }})
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) grid: vec3u) {
    let i = thread_number(id, grid);
    if (i >= p.count) { return; }
    let pixel = unravel(i32(i), p.image);
    let padded = pixel.xy + p.border;
    let first = max(padded - p.window + p.stride, vec2i(0)) / p.stride;
    let end = min(padded / p.stride + 1, p.output);

    var sum = 0.0;
    for (var row = first.y; row < end.y; row++) {
        for (var column = first.x; column < end.x; column++) {
            let index = (pixel.z * p.output.y + row) * p.output.x + column;
#if op == "max"
            if (winners[index] == i32(i)) { sum += f32(grad_out[index]); }
#else
            sum += f32(grad_out[index]) / area(vec2i(column, row));
#endif
        }
    }
    grad_x[i] = scalar(sum);
}
