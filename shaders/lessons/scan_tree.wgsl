// As scan_doubling.wgsl, but the threads' sums go up a tree and down again, which takes fewer
// additions and more rounds. The workgroup size must be a power of two.
#include "lessons/scan/items.wgsl"

var<workgroup> cells: array<u32, WG>;

// The sum of the values of the threads before this one.
fn sum_before(t: u32, value: u32) -> u32 {
    cells[t] = value;
    for (var gap = 1u; gap < WG; gap *= 2u) {  // Up: the last cell of each run gets the run's sum.
        workgroupBarrier();
        let last = 2u * gap * (t + 1u) - 1u;
        if (last < WG) { cells[last] += cells[last - gap]; }
    }
    for (var gap = WG / 4u; gap > 0u; gap /= 2u) {  // Down: a finished cell finishes another.
        workgroupBarrier();
        let finished = 2u * gap * (t + 1u) - 1u;
        if (finished + gap < WG) { cells[finished + gap] += cells[finished]; }
    }
    workgroupBarrier();
    return cells[t] - value;
}

@compute @workgroup_size(WG)
fn main(
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) grid: vec3u,
    @builtin(local_invocation_index) t: u32,
) {
    let block = group.y * grid.x + group.x;  // A long grid is folded into rows.
    let first = (block * WG + t) * ITEMS;
    let before = sum_before(t, load_items(first));
    if (first < p.n) { store_items(first, starts[block] + before); }
}
