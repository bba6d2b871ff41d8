/// Speed up: fewer additions
///
/// This kernel writes the running sum of each row of `x` to `y`, as `np.cumsum(x, axis=1)` does. A
/// row has one workgroup and at most 256 elements. Doubling spends 7 additions on each of them. Get
/// by with 4 or fewer. Keep the span short: no one thread may add up the others' elements in turn,
/// nor may a few threads take the row chunk after chunk.
///
/// Hint: Go up a tree and down again, as in the picture. On the way up, with a gap of 1, 2, 4 and so
/// on, the last cell of each run of `2 * gap` cells adds the cell `gap` to its left.
/// Hint: Thread `t` takes run number `t`, whose last cell is `2 * gap * (t + 1) - 1`. No cell is
/// both read and written in one round, so a round needs only one barrier.
/// Hint: On the way down the gap halves, from `WG / 4`. The same last cells are finished by then, and
/// each is added to the cell `gap` to its right, if there is one.
struct Params { rows: u32, cols: u32 }
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@group(0) @binding(2) var<uniform> p: Params;

const WG = 256u;
var<workgroup> cells: array<f32, WG>;

@compute @workgroup_size(WG)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) t: u32) {
    let i = group.x * p.cols + t;
    cells[t] = 0.0;
    if (t < p.cols) { cells[t] = x[i]; }
#if solution
    for (var gap = 1u; gap < WG; gap *= 2u) {
        workgroupBarrier();
        let last = 2u * gap * (t + 1u) - 1u;
        if (last < WG) { cells[last] += cells[last - gap]; }
    }
    for (var gap = WG / 4u; gap > 0u; gap /= 2u) {
        workgroupBarrier();
        let finished = 2u * gap * (t + 1u) - 1u;
        if (finished + gap < WG) { cells[finished + gap] += cells[finished]; }
    }
    workgroupBarrier();  // Another thread may have finished this one's cell.
#else
    for (var gap = 1u; gap < WG; gap *= 2u) {
        workgroupBarrier();
        var sum = cells[t];
        if (t >= gap) { sum += cells[t - gap]; }
        workgroupBarrier();
        cells[t] = sum;
    }
#endif
    if (t < p.cols) { y[i] = cells[t]; }
}
