/// The highest so far
///
/// Write to `y` the largest element so far along each row of `x`, as
/// `np.maximum.accumulate(x, axis=1)` does. A row has one workgroup and at most 256 elements. No
/// built-in scans with `max`, so build one from `subgroupShuffleUp`, by doubling. Load each element
/// once, coalesced. The budget has 2 barriers for a workgroup, and one store to workgroup memory for
/// every 8 elements.
///
/// Hint: Scan within the subgroup first. For a gap of 1, 2, 4 and so on, below `lanes`, every lane
/// shuffles. Only those with `lane >= gap` may use what they get.
/// Hint: The last lane now has its subgroup's peak. It stores that in `peaks`, and all wait at a
/// barrier.
/// Hint: What is missing is the largest of `peaks` before your own subgroup. The elements may all be
/// far below zero, so start from `LOWEST`.
enable subgroups;

struct Params { rows: u32, cols: u32 }
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@group(0) @binding(2) var<uniform> p: Params;

const WG = 256u;
const LOWEST = -3.4028234e38;
var<workgroup> peaks: array<f32, WG / 4u>;  // A subgroup has at least 4 threads.

@compute @workgroup_size(WG)
fn main(
    @builtin(workgroup_id) group: vec3u,
    @builtin(subgroup_id) subgroup: u32,
    @builtin(subgroup_invocation_id) lane: u32,
    @builtin(subgroup_size) lanes: u32,
) {
    let col = subgroup * lanes + lane;
    let i = group.x * p.cols + col;
#if solution
    var best = LOWEST;
    if (col < p.cols) { best = x[i]; }
    for (var gap = 1u; gap < lanes; gap *= 2u) {
        let left = subgroupShuffleUp(best, gap);
        if (lane >= gap) { best = max(best, left); }
    }
    if (lane == lanes - 1u) { peaks[subgroup] = best; }
    workgroupBarrier();
    for (var s = 0u; s < subgroup; s++) { best = max(best, peaks[s]); }
    if (col < p.cols) { y[i] = best; }
#else
    // Your code here.
#endif
}
