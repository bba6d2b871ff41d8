/// How deep in brackets?
///
/// `text` holds `n` characters. Write to `depth[i]` how many `(` there are up to and including
/// character `i`, less how many `)`. The three entry points are launched in turn: `add_up` and
/// `finish` with a thread for each character, and `carry` as one workgroup. `totals` is yours, with
/// room for a number for each block. Load each character at most twice, and store each depth once.
/// There may be more blocks than threads in a workgroup. Let no one thread go through them all, and
/// keep workgroups of 64 or more.
///
/// Hint: `add_up` stores each block's total change. `carry` replaces the totals with their exclusive
/// scan, which is the depth at which each block starts.
/// Hint: `carry` takes the totals `WG` at a time, and keeps the sum of the earlier ones in a variable,
/// as your `running_sum` did.
/// Hint: `finish` scans its block again. A character's depth is the block's start, plus the changes
/// before it in the block, plus its own.
struct Params { n: u32 }
@group(0) @binding(0) var<storage, read> text: array<u32>;
@group(0) @binding(1) var<storage, read_write> depth: array<i32>;
@group(0) @binding(2) var<storage, read_write> totals: array<i32>;
@group(0) @binding(3) var<uniform> p: Params;

const WG = 256u;
var<workgroup> cells: array<i32, WG>;
struct Sums { before: i32, total: i32 }

#include "exercises/given/workgroup_scan.wgsl"

// 1 for `(`, -1 for `)`, and 0 for any other character or past the end.
fn change_at(i: u32) -> i32 {
    var character = 0u;
    if (i < p.n) { character = text[i]; }
    return i32(character == 40u) - i32(character == 41u);
}

@compute @workgroup_size(WG)
fn add_up(@builtin(workgroup_id) block: vec3u, @builtin(local_invocation_index) t: u32) {
#if solution
    let sums = workgroup_scan(t, change_at(block.x * WG + t));
    if (t == 0u) { totals[block.x] = sums.total; }
#else
    // Your code here.
#endif
}

@compute @workgroup_size(WG)
fn carry(@builtin(local_invocation_index) t: u32) {
    let blocks = (p.n + WG - 1u) / WG;
#if solution
    var earlier = 0;
    for (var start = 0u; start < blocks; start += WG) {
        var total = 0;
        if (start + t < blocks) { total = totals[start + t]; }
        let sums = workgroup_scan(t, total);
        if (start + t < blocks) { totals[start + t] = earlier + sums.before; }
        earlier += sums.total;
    }
#else
    // Your code here.
#endif
}

@compute @workgroup_size(WG)
fn finish(@builtin(workgroup_id) block: vec3u, @builtin(local_invocation_index) t: u32) {
#if solution
    let i = block.x * WG + t;
    let change = change_at(i);
    let sums = workgroup_scan(t, change);
    if (i < p.n) { depth[i] = totals[block.x] + sums.before + change; }
#else
    // Your code here.
#endif
}
