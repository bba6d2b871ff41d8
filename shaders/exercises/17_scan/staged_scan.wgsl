/// Speed up: neighbours, coalesced
///
/// This kernel writes the exclusive scan of each row of `x` to `y`. A row has one workgroup and at
/// most 1,024 elements. Each thread takes 16 neighbours, so it needs few barriers, but its loads and
/// stores are not coalesced. Make both use whole sectors, with at most 12 barriers for a workgroup
/// and hardly any bank conflicts.
///
/// Hint: The thread that fetches an element need not be the one that scans it. Copy the row to a
/// tile in workgroup memory, with thread `t` taking columns `t`, `t + WG` and so on.
/// Hint: Scan the tile in place, and copy it out as you copied it in. Each change of hands needs a
/// barrier.
/// Hint: Threads whose cells are 16 apart crowd into 2 banks. Leave a spare cell after every 32, so
/// that column `col` lies at `col + col / 32`.
struct Params { rows: u32, cols: u32 }
@group(0) @binding(0) var<storage, read> x: array<u32>;
@group(0) @binding(1) var<storage, read_write> y: array<u32>;
@group(0) @binding(2) var<uniform> p: Params;

const WG = 64u;
const ITEMS = 16u;
var<workgroup> cells: array<u32, 2u * WG>;

// The sum of the values of the threads before this one. Every thread must call it.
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

#if solution
var<workgroup> tile: array<u32, WG * ITEMS + WG * ITEMS / 32u>;

fn padded(col: u32) -> u32 { return col + col / 32u; }

#endif
@compute @workgroup_size(WG)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) t: u32) {
    let first = group.x * p.cols;
    let end = min((t + 1u) * ITEMS, p.cols);
#if solution
    for (var col = t; col < p.cols; col += WG) { tile[padded(col)] = x[first + col]; }
    workgroupBarrier();
    var sum = 0u;
    for (var col = t * ITEMS; col < end; col++) { sum += tile[padded(col)]; }
    var before = sum_before(t, sum);
    for (var col = t * ITEMS; col < end; col++) {
        let value = tile[padded(col)];
        tile[padded(col)] = before;
        before += value;
    }
    workgroupBarrier();  // The scan is whole.
    for (var col = t; col < p.cols; col += WG) { y[first + col] = tile[padded(col)]; }
#else
    var sum = 0u;
    for (var col = t * ITEMS; col < end; col++) { sum += x[first + col]; }
    var before = sum_before(t, sum);
    for (var col = t * ITEMS; col < end; col++) {
        y[first + col] = before;
        before += x[first + col];
    }
#endif
}
