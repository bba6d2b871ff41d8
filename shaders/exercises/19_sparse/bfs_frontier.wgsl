/// Repair: twice in the queue
///
/// `frontier` lists the `size` nodes at `depth`. This kernel should give their unseen neighbours
/// the level `depth + 1`, list each of those once in `queue`, in any order, and count them in
/// `count[0]`, which starts at 0. It works on a tree, where no two nodes share an unseen neighbour.
/// Mend it for any graph. Load only what the frontier and its edges need, and change `level` with
/// at most one atomic for each edge.
///
/// Hint: Two threads can both load `UNSEEN` before either stores. Each step is atomic, but the pair
/// is not.
/// Hint: Every atomic update returns what the cell held just before it. Find one that gives an
/// unseen node its level and leaves a seen node alone. Only one thread will get `UNSEEN` back.
/// Hint: That one call replaces both the `atomicLoad` and the `atomicStore`.
struct Params { size: u32, depth: u32 }
@group(0) @binding(0) var<storage, read> starts: array<u32>;
@group(0) @binding(1) var<storage, read> neighbours: array<u32>;
@group(0) @binding(2) var<storage, read> frontier: array<u32>;
@group(0) @binding(3) var<storage, read_write> queue: array<u32>;
@group(0) @binding(4) var<storage, read_write> count: array<atomic<u32>>;
@group(0) @binding(5) var<storage, read_write> level: array<atomic<u32>>;
@group(0) @binding(6) var<uniform> p: Params;

const UNSEEN = 999999u;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if (id.x >= p.size) { return; }
    let node = frontier[id.x];
    let end = starts[node + 1u];
    for (var edge = starts[node]; edge < end; edge++) {
        let other = neighbours[edge];
#if solution
        if (atomicMin(&level[other], p.depth + 1u) == UNSEEN) {
#else
        if (atomicLoad(&level[other]) == UNSEEN) {
            atomicStore(&level[other], p.depth + 1u);
#endif
            queue[atomicAdd(&count[0], 1u)] = other;
        }
    }
}
