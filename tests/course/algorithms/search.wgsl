/// Breadth-first search
///
/// The edges out of node `i` lead to `targets[starts[i]]` and on, up to `targets[starts[i + 1]]`.
/// Each round reaches the nodes that are one more edge away from node 0. Write to `parent` any node
/// of the round before that leads to each, and leave the rest at -1. Follow each edge only once.
///
/// Hint: `expand` offers parents. `settle` then gives the nodes that got one their `level`.
struct Params { n: u32, round: u32 }
@group(0) @binding(0) var<storage, read> starts: array<u32>;
@group(0) @binding(1) var<storage, read> targets: array<u32>;
@group(0) @binding(2) var<storage, read_write> parent: array<atomic<i32>>;
@group(0) @binding(3) var<storage, read_write> level: array<i32>;
@group(0) @binding(4) var<uniform> p: Params;

@compute @workgroup_size(64)
fn expand(@builtin(global_invocation_id) id: vec3u) {
#if solution
    if (id.x >= p.n || level[id.x] != i32(p.round)) { return; }
    let end = starts[id.x + 1u];
    for (var edge = starts[id.x]; edge < end; edge++) {
        let next = targets[edge];
        if (level[next] < 0) { atomicStore(&parent[next], i32(id.x)); }
    }
#endif
}

@compute @workgroup_size(64)
fn settle(@builtin(global_invocation_id) id: vec3u) {
#if solution
    if (id.x < p.n && level[id.x] < 0 && atomicLoad(&parent[id.x]) >= 0) {
        level[id.x] = i32(p.round) + 1;
    }
#endif
}
