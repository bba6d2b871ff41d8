// The first launch of a scan: one workgroup adds up one block of x, as block_sum.wgsl does for
// floats. The order makes no difference to a total, so the loads are coalesced.
struct Params { n: u32 }
@group(0) @binding(0) var<storage, read> x: array<u32>;
@group(0) @binding(1) var<storage, read_write> totals: array<u32>;
@group(0) @binding(2) var<uniform> p: Params;

const WG = {{ workgroup_size }}u;
const ITEMS = {{ items }}u;
var<workgroup> partial: array<u32, WG>;

@compute @workgroup_size(WG)
fn main(
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) grid: vec3u,
    @builtin(local_invocation_index) t: u32,
) {
    let block = group.y * grid.x + group.x;  // A long grid is folded into rows.
    let first = block * WG * ITEMS;
    var sum = 0u;
    for (var i = first + t; i < min(first + WG * ITEMS, p.n); i += WG) { sum += x[i]; }

    partial[t] = sum;
    for (var gap = WG / 2u; gap > 0u; gap /= 2u) {
        workgroupBarrier();
        if (t < gap) { partial[t] += partial[t + gap]; }
    }
    if (t == 0u && first < p.n) { totals[block] = partial[0]; }
}
