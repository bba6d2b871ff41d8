// Each thread takes one of four sides of a branch, as its element of `side` says. The sides are
// loops of the same cost, so every thread does the same amount of work whichever it takes.
struct Params { n: u32 }
@group(0) @binding(0) var<storage, read> side: array<u32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@group(0) @binding(2) var<uniform> p: Params;

const PERIOD = 3072u;  // The pattern of sides repeats after so many threads.
const STEPS = 100u;

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if (id.x >= p.n) { return; }
    let way = side[id.x % PERIOD];
    var v = f32(id.x % 32u);
    if (way == 0u) {
        for (var j = 0u; j < STEPS; j++) { v = v * 0.99 + 0.5; }
    } else if (way == 1u) {
        for (var j = 0u; j < STEPS; j++) { v = v * 0.98 - 0.5; }
    } else if (way == 2u) {
        for (var j = 0u; j < STEPS; j++) { v = v * 0.97 + 0.25; }
    } else {
        for (var j = 0u; j < STEPS; j++) { v = v * 0.96 - 0.25; }
    }
    y[id.x] = v;
}
