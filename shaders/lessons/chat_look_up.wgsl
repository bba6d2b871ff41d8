// Copies a token's row of the table to `y`, as floats. A thread takes four weights.
#include "lessons/chat/weights.wgsl"

struct Params { cols: u32 }
@group(0) @binding(2) var<storage, read> token: array<u32>;
@group(0) @binding(3) var<storage, read_write> y: array<vec4f>;
@group(0) @binding(4) var<uniform> p: Params;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let quads = p.cols / 4u;
    if (id.x < quads) { y[id.x] = quad(token[0] * quads + id.x); }
}
