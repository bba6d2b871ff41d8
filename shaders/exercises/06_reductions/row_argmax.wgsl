/// Where is the largest?
///
/// Write to `y` the column of the largest element of each row. If the largest value comes more than
/// once, give its first column, as `np.argmax` does. Each row has one workgroup. Keep the loads
/// coalesced, and combine the threads' candidates in a tree.
///
/// Hint: It is the same tree as for a maximum, but what travels up it is a pair: a value and its
/// column.
/// Hint: A thread's columns are scattered along the row, so the lower cell of `best` may well hold
/// the later column. On a tie, compare the columns themselves.
struct Params { rows: u32, cols: u32 }
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<u32>;
@group(0) @binding(2) var<uniform> p: Params;

struct Candidate { value: f32, col: u32 }

const WG = 64u;
var<workgroup> best: array<Candidate, WG>;

#if solution
fn better(a: Candidate, b: Candidate) -> Candidate {
    if (b.value > a.value || (b.value == a.value && b.col < a.col)) { return b; }
    return a;
}

#endif
@compute @workgroup_size(WG)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) t: u32) {
    let row = group.x;
#if solution
    var mine = Candidate(-3.4028234e38, p.cols);
    for (var col = t; col < p.cols; col += WG) {
        mine = better(mine, Candidate(x[row * p.cols + col], col));
    }
    best[t] = mine;
    for (var gap = WG / 2u; gap > 0u; gap /= 2u) {
        workgroupBarrier();
        if (t < gap) { best[t] = better(best[t], best[t + gap]); }
    }
    if (t == 0u) { y[row] = best[0].col; }
#else
    // Your code here.
#endif
}
