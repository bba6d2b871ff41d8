/// A recurrence, all at once
///
/// Along each row, `h[i] = a[i] * h[i - 1] + b[i]`, and before the first column `h` is `p.initial`.
/// Write `h`. Each row has one workgroup, and may be many times longer than it. Some of `a` are 0 or
/// negative. Load each element once, coalesced, and let no one thread take the others' steps in turn.
///
/// Hint: Keep a step as `vec2f(a, b)`, and write a function that joins an earlier step and a later
/// one. The step that changes nothing is (1, 0).
/// Hint: Scan a chunk of steps by doubling, with the cell to the left as the earlier step. Each thread
/// then has one step that leads from before the chunk to its own column.
/// Hint: The carry is just `h` before the chunk. Apply your step to it. The last thread's result is
/// the next carry.
struct Params { rows: u32, cols: u32, initial: f32 }
@group(0) @binding(0) var<storage, read> a: array<f32>;
@group(0) @binding(1) var<storage, read> b: array<f32>;
@group(0) @binding(2) var<storage, read_write> h: array<f32>;
@group(0) @binding(3) var<uniform> p: Params;

const WG = 128u;
var<workgroup> chunk: array<vec2f, WG>;

#if solution
// One step that does what these two do in turn.
fn join(earlier: vec2f, later: vec2f) -> vec2f {
    return vec2f(later.x * earlier.x, later.x * earlier.y + later.y);
}

#endif
@compute @workgroup_size(WG)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) t: u32) {
    let first = group.x * p.cols;
#if solution
    var carry = p.initial;
    for (var start = 0u; start < p.cols; start += WG) {
        let col = start + t;
        var mine = vec2f(1.0, 0.0);
        if (col < p.cols) { mine = vec2f(a[first + col], b[first + col]); }
        for (var gap = 1u; gap < WG; gap *= 2u) {
            chunk[t] = mine;
            workgroupBarrier();
            if (t >= gap) { mine = join(chunk[t - gap], mine); }
            workgroupBarrier();
        }
        if (col < p.cols) { h[first + col] = mine.x * carry + mine.y; }
        chunk[t] = mine;
        let whole = workgroupUniformLoad(&chunk[WG - 1u]);
        carry = whole.x * carry + whole.y;
    }
#else
    // Your code here.
#endif
}
