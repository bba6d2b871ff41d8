// Max and average pooling. One thread computes one output from the part of its window that is
// inside the image, so padding is never a value and cannot win a maximum.
#include "pool/windows.wgsl"

@group(0) @binding(0) var<storage, read> x: array<scalar>;
@group(0) @binding(1) var<storage, read_write> out: array<scalar>;
#if op == "max"
@group(0) @binding(2) var<storage, read_write> winners: array<i32>;  // For the backward pass.
#endif
@group(0) @binding(3) var<uniform> p: Params;

#include "common/floats.wgsl"

@compute @workgroup_size({{ workgroup_size }})
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) grid: vec3u) {
    let i = thread_number(id, grid);
    if (i >= p.count) { return; }
    let position = unravel(i32(i), p.output);
    let corner = position.xy * p.stride - p.border;
    let first = max(corner, vec2i(0));
    let end = min(corner + p.window, p.image);

    var result = 0.0;
    var winner = -1;
    for (var row = first.y; row < end.y; row++) {
        for (var column = first.x; column < end.x; column++) {
            let index = (position.z * p.image.y + row) * p.image.x + column;
            let value = f32(x[index]);
#if op == "max"
            if (winner < 0 || !is_nan(result) && (value > result || is_nan(value))) {
                result = value;
                winner = index;
            }
#else
            result += value;
#endif
        }
    }
#if op == "max"
    out[i] = scalar(result);
    winners[i] = winner;
#else
    out[i] = scalar(result / area(position.xy));
#endif
}
