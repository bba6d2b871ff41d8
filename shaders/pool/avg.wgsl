// Average pooling. One thread computes one output from the part of its window inside the image.
#include "pool/windows.wgsl"

const COUNT_PADDING = {{ count_padding }};

@group(0) @binding(0) var<storage, read> x: array<scalar>;
@group(0) @binding(1) var<storage, read_write> out: array<scalar>;

@compute @workgroup_size({{ workgroup_size }})
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) grid: vec3u) {
    let i = thread_number(id, grid);
    if (i >= p.count) { return; }
    let position = unravel(i32(i), OUTPUT);
    let window = window_of(position.xy, vec2i(0));

    var sum = 0.0;
    for (var row = window.first.y; row < window.end.y; row++) {
        for (var column = window.first.x; column < window.end.x; column++) {
            sum += f32(x[(position.z * IMAGE.y + row) * IMAGE.x + column]);
        }
    }
    out[i] = scalar(sum / area(position.xy, COUNT_PADDING));
}
