// As scan_doubling.wgsl, but each subgroup scans its threads' sums in one call. Only the subgroups'
// totals pass through workgroup memory.
enable subgroups;
#include "lessons/scan/items.wgsl"

var<workgroup> totals: array<u32, WG / 4u>;  // A subgroup has at least 4 threads.

// The sum of the values of the threads before this one.
fn sum_before(subgroup: u32, lane: u32, lanes: u32, value: u32) -> u32 {
    let total = subgroupAdd(value);
    if (lane == 0u) { totals[subgroup] = total; }
    workgroupBarrier();
    var earlier = 0u;  // The lanes share out the totals of the earlier subgroups.
    for (var s = lane; s < subgroup; s += lanes) { earlier += totals[s]; }
    return subgroupAdd(earlier) + subgroupExclusiveAdd(value);
}

@compute @workgroup_size(WG)
fn main(
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) grid: vec3u,
    @builtin(subgroup_id) subgroup: u32,
    @builtin(subgroup_invocation_id) lane: u32,
    @builtin(subgroup_size) lanes: u32,
) {
    // WGSL does not promise that local_invocation_index follows the order of the lanes.
    let t = subgroup * lanes + lane;
    let block = group.y * grid.x + group.x;
    let first = (block * WG + t) * ITEMS;
    let before = sum_before(subgroup, lane, lanes, load_items(first));
    if (first < p.n) { store_items(first, starts[block] + before); }
}
