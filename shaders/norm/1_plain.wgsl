// Rung 1 of the norms: adds a residual to x, and takes the RMSNorm of the sum.
// One workgroup takes one row, and one thread every WG-th column of it. It walks the row twice.
struct Params { rows: u32, cols: u32, eps: f32 }
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read> residual: array<f32>;
@group(0) @binding(2) var<storage, read> weight: array<f32>;
@group(0) @binding(3) var<storage, read_write> out: array<f32>;
@group(0) @binding(4) var<storage, read_write> pre_norm: array<f32>;
@group(0) @binding(5) var<uniform> p: Params;

const WG = 64u;
var<workgroup> partial: array<f32, WG>;

// The sum of all the threads' values. Every thread must call it, and every thread gets it.
fn workgroup_sum(t: u32, value: f32) -> f32 {
    partial[t] = value;
    for (var gap = WG / 2u; gap > 0u; gap /= 2u) {
        workgroupBarrier();
        if (t < gap) { partial[t] += partial[t + gap]; }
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

    var squares = 0.0;
    for (var col = t; col < p.cols; col += WG) {
        let value = x[first + col] + residual[first + col];
        pre_norm[first + col] = value;
        squares += value * value;
    }
    let scale = inverseSqrt(workgroup_sum(t, squares) / f32(p.cols) + p.eps);

    for (var col = t; col < p.cols; col += WG) {
        out[first + col] = pre_norm[first + col] * scale * weight[col];
    }
}
