// Max pooling. One thread computes one output from the part of its window that is inside the
// image, so padding is never a value and cannot win. The first maximum wins, or the first NaN.
#include "pool/windows.wgsl"
#include "common/floats.wgsl"

@group(0) @binding(0) var<storage, read> x: array<scalar>;
@group(0) @binding(1) var<storage, read_write> out: array<scalar>;
@group(0) @binding(2) var<storage, read_write> winners: array<i32>;  // For the backward pass.

@compute @workgroup_size({{ workgroup_size }})
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) grid: vec3u) {
    let i = thread_number(id, grid);
    if (i >= p.count) { return; }
    let position = unravel(i32(i), OUTPUT);
    let window = window_of(position.xy, vec2i(0));

    var best = 0.0;
    var winner = -1;
    for (var row = window.first.y; row < window.end.y; row++) {
        for (var column = window.first.x; column < window.end.x; column++) {
            let index = (position.z * IMAGE.y + row) * IMAGE.x + column;
            let value = f32(x[index]);
            if (winner < 0 || (!is_nan(best) && (value > best || is_nan(value)))) {
                best = value;
                winner = index;
            }
        }
    }
    out[i] = scalar(best);
    winners[i] = winner;
}
