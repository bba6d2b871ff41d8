/// Speed up: make room for more
///
/// This kernel subtracts from each row its mean. A row has at most 2,048 columns, and waits in
/// workgroup memory so that it is loaded only once. But that leaves room for just five of these
/// workgroups on an H100's multiprocessor. Get down to 24 bytes of workgroup memory for each thread.
/// Still load each element once, keep the loads coalesced, and keep the tree.
///
/// Hint: Which threads read the cell of `kept` that thread `t` wrote?
/// Hint: What only one thread uses can live in an array of its own, declared inside `main`. How
/// many columns does one thread see, and which of them is `col`?
struct Params { rows: u32, cols: u32 }
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@group(0) @binding(2) var<uniform> p: Params;

const WG = 128u;
const MAX_COLS = 2048u;
#if solution
#else
var<workgroup> kept: array<f32, MAX_COLS>;
#endif
var<workgroup> partial: array<f32, WG>;

@compute @workgroup_size(WG)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) t: u32) {
    let first = group.x * p.cols;
#if solution
    var kept: array<f32, MAX_COLS / WG>;
#endif
    var sum = 0.0;
    for (var col = t; col < p.cols; col += WG) {
        let value = x[first + col];
#if solution
        kept[col / WG] = value;
#else
        kept[col] = value;
#endif
        sum += value;
    }
    partial[t] = sum;
    for (var gap = WG / 2u; gap > 0u; gap /= 2u) {
        workgroupBarrier();
        if (t < gap) { partial[t] += partial[t + gap]; }
    }
    workgroupBarrier();
    let mean = partial[0] / f32(p.cols);
#if solution
    for (var col = t; col < p.cols; col += WG) { y[first + col] = kept[col / WG] - mean; }
#else
    for (var col = t; col < p.cols; col += WG) { y[first + col] = kept[col] - mean; }
#endif
}
