// One level of a breadth-first search, with a thread to each node. A node at `depth` gives the next
// level to its unseen neighbours. `after` starts as a copy of `level`, and `grew` as 0.
struct Params { nodes: u32, depth: u32 }
@group(0) @binding(0) var<storage, read> starts: array<u32>;
@group(0) @binding(1) var<storage, read> neighbours: array<u32>;
@group(0) @binding(2) var<storage, read> level: array<u32>;
@group(0) @binding(3) var<storage, read_write> after: array<atomic<u32>>;
@group(0) @binding(4) var<storage, read_write> grew: array<atomic<u32>>;
@group(0) @binding(5) var<uniform> p: Params;

const UNSEEN = 999999u;

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let node = id.x;
    if (node >= p.nodes || level[node] != p.depth) { return; }
    var found = false;
    let end = starts[node + 1u];
    for (var edge = starts[node]; edge < end; edge++) {
        let other = neighbours[edge];
        if (level[other] == UNSEEN) {
            atomicStore(&after[other], p.depth + 1u);  // Others may store the same value here.
            found = true;
        }
    }
    if (found) { atomicStore(&grew[0], 1u); }
}
