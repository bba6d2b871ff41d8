/// Speed up: one ticket for a subgroup
///
/// This kernel lists in `found`, in any order, the indices of the elements of `x` that are greater
/// than `threshold`, and counts them in `count[0]`, which starts at 0. Every keeper queues at the
/// one atomic for its place. Let each subgroup reserve places for all its keepers with one atomic.
/// Use no barrier, and keep the loads and stores coalesced. The budget counts an atomic as a store.
///
/// Hint: Turn `keep` into 0 or 1. `subgroupAdd` of that is the number of places to reserve, and
/// `subgroupExclusiveAdd` is each keeper's place among them.
/// Hint: Lane 0 does the `atomicAdd`, and `subgroupBroadcastFirst` hands the result to the others.
/// Hint: Make all the subgroup calls outside `if (keep)`, so that every lane takes part.
enable subgroups;

struct Params { n: u32, threshold: f32 }
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> found: array<u32>;
@group(0) @binding(2) var<storage, read_write> count: array<atomic<u32>>;
@group(0) @binding(3) var<uniform> p: Params;

@compute @workgroup_size(128)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(subgroup_invocation_id) lane: u32) {
    let keep = id.x < p.n && x[id.x] > p.threshold;
#if solution
    let keepers = subgroupAdd(u32(keep));
    let before = subgroupExclusiveAdd(u32(keep));
    var start = 0u;
    if (lane == 0u) { start = atomicAdd(&count[0], keepers); }
    let place = subgroupBroadcastFirst(start) + before;
    if (keep) { found[place] = id.x; }
#else
    if (keep) { found[atomicAdd(&count[0], 1u)] = id.x; }
#endif
}
