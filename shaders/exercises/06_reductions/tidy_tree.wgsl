/// Speed up: a tidier tree
///
/// This kernel writes the dot product of each row of `a` with the same row of `b`. Its tree adds
/// neighbours first, then cells 2 apart, then 4, so the cells in use spread out until they crowd
/// into a few banks. Find a tree of the same depth with no bank conflicts, and keep the loads
/// coalesced.
///
/// Hint: Consecutive threads never conflict if they touch consecutive cells.
/// Hint: The order of a sum is yours to choose. Start with the widest gap instead of the narrowest.
struct Params { rows: u32, cols: u32 }
@group(0) @binding(0) var<storage, read> a: array<f32>;
@group(0) @binding(1) var<storage, read> b: array<f32>;
@group(0) @binding(2) var<storage, read_write> y: array<f32>;
@group(0) @binding(3) var<uniform> p: Params;

const WG = 128u;
var<workgroup> partial: array<f32, WG>;

@compute @workgroup_size(WG)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) t: u32) {
    let first = group.x * p.cols;
    var sum = 0.0;
    for (var col = t; col < p.cols; col += WG) { sum += a[first + col] * b[first + col]; }
    partial[t] = sum;
#if solution
    for (var gap = WG / 2u; gap > 0u; gap /= 2u) {
        workgroupBarrier();
        if (t < gap) { partial[t] += partial[t + gap]; }
    }
#else
    for (var gap = 1u; gap < WG; gap *= 2u) {
        workgroupBarrier();
        let cell = 2u * gap * t;
        if (cell < WG) { partial[cell] += partial[cell + gap]; }
    }
#endif
    if (t == 0u) { y[group.x] = partial[0]; }
}
