/// One level, pulled
///
/// `level` holds the levels up to `depth` of a search, and `UNSEEN` for the other nodes. Write to
/// `after` every node's level one step later: an unseen node with a neighbour at `depth` gets
/// `depth + 1`, and the others keep what they have. Every edge is listed at both of its ends. Load
/// no more than you must: a node that has a level needs none of its neighbours, and an unseen one
/// can stop at the first that will do.
///
/// Hint: A thread stores only to `after[node]`, so it needs no atomics. `after` starts empty, so
/// every thread must store.
/// Hint: Only if `level[node]` is `UNSEEN`, loop over the node's edges. `break` once
/// `level[neighbours[edge]]` is `p.depth`.
struct Params { nodes: u32, depth: u32 }
@group(0) @binding(0) var<storage, read> starts: array<u32>;
@group(0) @binding(1) var<storage, read> neighbours: array<u32>;
@group(0) @binding(2) var<storage, read> level: array<u32>;
@group(0) @binding(3) var<storage, read_write> after: array<u32>;
@group(0) @binding(4) var<uniform> p: Params;

const UNSEEN = 999999u;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let node = id.x;
    if (node >= p.nodes) { return; }
#if solution
    var mine = level[node];
    if (mine == UNSEEN) {
        let end = starts[node + 1u];
        for (var edge = starts[node]; edge < end; edge++) {
            if (level[neighbours[edge]] == p.depth) {
                mine = p.depth + 1u;
                break;
            }
        }
    }
    after[node] = mine;
#else
    // Your code here.
#endif
}
