/// Drop the repeats
///
/// Copy `x` to the start of `y`, in order, but leave out each element that equals the one before it:
/// 7, 7, 2, 2, 2, 7 becomes 7, 2, 7. Write the number kept to `count[0]`, which starts at 0, and
/// leave the rest of `y` alone. `add_up` and `finish` have a thread for each element. Between them
/// runs `carry`, which is written for you. The budget has 7 loads for each element, and few stores
/// besides those of the kept elements.
///
/// Hint: Write a function that says whether element `i` is kept. The first is always kept, and none
/// past the end is. The element before may belong to another block, which is no trouble: nothing
/// writes to `x`.
/// Hint: `add_up` counts the keepers of each block. `finish` works out the same marks again, and
/// scans them. A keeper's place is its block's start plus the keepers before it in the block.
/// Hint: The thread of the last element knows the count, whether or not its own element is kept.
struct Params { n: u32 }
@group(0) @binding(0) var<storage, read> x: array<i32>;
@group(0) @binding(1) var<storage, read_write> y: array<i32>;
@group(0) @binding(2) var<storage, read_write> count: array<i32>;
@group(0) @binding(3) var<storage, read_write> totals: array<i32>;
@group(0) @binding(4) var<uniform> p: Params;

const WG = 256u;
var<workgroup> cells: array<i32, WG>;
struct Sums { before: i32, total: i32 }

#include "exercises/given/workgroup_scan.wgsl"

#if solution
fn is_kept(i: u32) -> bool {
    return i < p.n && (i == 0u || x[i] != x[i - 1u]);
}

#endif
@compute @workgroup_size(WG)
fn add_up(@builtin(workgroup_id) block: vec3u, @builtin(local_invocation_index) t: u32) {
#if solution
    let sums = workgroup_scan(t, i32(is_kept(block.x * WG + t)));
    if (t == 0u) { totals[block.x] = sums.total; }
#else
    // Your code here.
#endif
}

// Replaces the blocks' totals with their exclusive scan.
@compute @workgroup_size(WG)
fn carry(@builtin(local_invocation_index) t: u32) {
    let blocks = (p.n + WG - 1u) / WG;
    var earlier = 0;
    for (var start = 0u; start < blocks; start += WG) {
        var total = 0;
        if (start + t < blocks) { total = totals[start + t]; }
        let sums = workgroup_scan(t, total);
        if (start + t < blocks) { totals[start + t] = earlier + sums.before; }
        earlier += sums.total;
    }
}

@compute @workgroup_size(WG)
fn finish(@builtin(workgroup_id) block: vec3u, @builtin(local_invocation_index) t: u32) {
#if solution
    let i = block.x * WG + t;
    let keep = is_kept(i);
    let sums = workgroup_scan(t, i32(keep));
    let place = totals[block.x] + sums.before;
    if (keep) { y[place] = x[i]; }
    if (i == p.n - 1u) { count[0] = place + i32(keep); }
#else
    // Your code here.
#endif
}
