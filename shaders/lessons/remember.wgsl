// Copies new keys and values, (heads, tokens, width), to their places in a cache of shape
// (heads, context, width). The places come in a buffer, so a replay can be given other ones.
struct Params { tokens: u32, context: u32, width: u32 }
@group(0) @binding(0) var<storage, read> k: array<f32>;
@group(0) @binding(1) var<storage, read> v: array<f32>;
@group(0) @binding(2) var<storage, read> places: array<i32>;
@group(0) @binding(3) var<storage, read_write> keys: array<f32>;
@group(0) @binding(4) var<storage, read_write> values: array<f32>;
@group(0) @binding(5) var<uniform> p: Params;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let token = id.y;
    let head = id.z;
    if (id.x >= p.width) { return; }
    let source = (head * p.tokens + token) * p.width + id.x;
    let i = (head * p.context + u32(places[token])) * p.width + id.x;
    keys[i] = k[source];
    values[i] = v[source];
}
