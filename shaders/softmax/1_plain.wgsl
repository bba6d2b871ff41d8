// Rung 1 of softmax. One workgroup takes one row, and one thread every WG-th column of it.
// It walks the row three times: for the peak, for the sum, and to write.
struct Params { rows: u32, cols: u32 }
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> out: array<f32>;
@group(0) @binding(2) var<uniform> p: Params;

const WG = 64u;
const SUM = 0u;
const MAX = 1u;
var<workgroup> partial: array<f32, WG>;

// The SUM or the MAX of all the threads' values. Every thread must call it, and every thread gets it.
fn workgroup_reduce(op: u32, t: u32, value: f32) -> f32 {
    partial[t] = value;
    for (var gap = WG / 2u; gap > 0u; gap /= 2u) {
        workgroupBarrier();
        if (t < gap) {
            let a = partial[t];
            let b = partial[t + gap];
            partial[t] = select(a + b, max(a, b), op == MAX);
        }
    }
    return workgroupUniformLoad(&partial[0]);
}

@compute @workgroup_size(WG)
fn main(
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) grid: vec3u,
    @builtin(local_invocation_index) t: u32,
) {
    let row = group.y * grid.x + group.x;  // A long grid is folded into rows.
    if (row >= p.rows) { return; }
    let first = row * p.cols;

    var peak = x[first];
    for (var col = t; col < p.cols; col += WG) { peak = max(peak, x[first + col]); }
    peak = workgroup_reduce(MAX, t, peak);

    var sum = 0.0;
    for (var col = t; col < p.cols; col += WG) { sum += exp(x[first + col] - peak); }
    sum = workgroup_reduce(SUM, t, sum);

    for (var col = t; col < p.cols; col += WG) { out[first + col] = exp(x[first + col] - peak) / sum; }
}
