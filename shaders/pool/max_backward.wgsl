// The gradient of max pooling. One thread takes one pixel, and collects from the windows that it won.
#include "pool/windows.wgsl"

@group(0) @binding(0) var<storage, read> grad_out: array<scalar>;
@group(0) @binding(1) var<storage, read_write> grad_x: array<scalar>;
@group(0) @binding(2) var<storage, read> winners: array<i32>;

@compute @workgroup_size({{ workgroup_size }})
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) grid: vec3u) {
    let i = thread_number(id, grid);
    if (i >= p.count) { return; }
    let pixel = unravel(i32(i), IMAGE);
    let outputs = outputs_over(pixel.xy);

    var sum = 0.0;
    for (var row = outputs.first.y; row < outputs.end.y; row++) {
        for (var column = outputs.first.x; column < outputs.end.x; column++) {
            let index = (pixel.z * OUTPUT.y + row) * OUTPUT.x + column;
            if (winners[index] == i32(i)) { sum += f32(grad_out[index]); }
        }
    }
    grad_x[i] = scalar(sum);
}
