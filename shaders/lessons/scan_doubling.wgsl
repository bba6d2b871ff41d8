// One workgroup writes the exclusive scan of one block of x. Each thread adds up its own items, and
// the threads' sums are scanned by doubling: every thread adds the cell 1 to its left, then 2, then 4.
#include "lessons/scan/items.wgsl"

var<workgroup> cells: array<u32, 2u * WG>;

// The sum of the values of the threads before this one. A round writes to the half of `cells` that
// the last round did not read, so it needs only one barrier.
fn sum_before(t: u32, value: u32) -> u32 {
    var sum = value;
    var side = 0u;
    for (var gap = 1u; gap < WG; gap *= 2u) {
        cells[side + t] = sum;
        workgroupBarrier();
        if (t >= gap) { sum += cells[side + t - gap]; }
        side = WG - side;
    }
    return sum - value;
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
