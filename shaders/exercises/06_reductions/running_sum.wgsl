/// A scan with a carry
///
/// Write the running sum of each row of `x` to `y`, as `np.cumsum(x, axis=1)` does. Each row has
/// one workgroup, and may be many times longer than it. Load each element once, in coalesced loads,
/// and let no one thread add up the others' elements in turn.
///
/// Hint: Start with a row that fits. If every cell adds the cell 1 to its left, then the cell 2 to
/// its left, then 4, and so on, each ends up with the sum of all up to it.
/// Hint: In each of those rounds, all must read before any writes, and all must write before any
/// reads again.
/// Hint: Take a long row in chunks of `WG`. Every thread keeps a `carry`, the total of the earlier
/// chunks, and adds the chunk's last cell to it before moving on.
struct Params { rows: u32, cols: u32 }
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@group(0) @binding(2) var<uniform> p: Params;

const WG = 64u;
var<workgroup> chunk: array<f32, WG>;

@compute @workgroup_size(WG)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) t: u32) {
    let first = group.x * p.cols;
#if solution
    var carry = 0.0;
    for (var start = 0u; start < p.cols; start += WG) {
        let col = start + t;
        var sum = 0.0;
        if (col < p.cols) { sum = x[first + col]; }
        for (var gap = 1u; gap < WG; gap *= 2u) {
            chunk[t] = sum;
            workgroupBarrier();  // All have written.
            if (t >= gap) { sum += chunk[t - gap]; }
            workgroupBarrier();  // All have read.
        }
        if (col < p.cols) { y[first + col] = carry + sum; }
        chunk[t] = sum;
        carry += workgroupUniformLoad(&chunk[WG - 1u]);  // It has a barrier on either side.
    }
#else
    // Your code here.
#endif
}
