/// LayerNorm
///
/// Give each row of `x` a mean of 0 and a variance of 1, and then scale and shift each column:
///
///     y = (x - mean(x)) / sqrt(var(x) + eps) * weight + bias
///
/// The variance divides by `cols`. Each row has one workgroup, and some rows lie far from 0. Keep
/// the loads coalesced.
///
/// Hint: It takes three passes over the row: one for the mean, one for the variance, and one to
/// write.
/// Hint: Square each element's distance from the mean, not the element itself. `workgroup_sum` may
/// be called twice in a row.
struct Params { rows: u32, cols: u32, eps: f32 }
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read> weight: array<f32>;
@group(0) @binding(2) var<storage, read> bias: array<f32>;
@group(0) @binding(3) var<storage, read_write> y: array<f32>;
@group(0) @binding(4) var<uniform> p: Params;

const WG = 64u;
var<workgroup> partial: array<f32, WG>;

#include "exercises/given/workgroup_sum.wgsl"

@compute @workgroup_size(WG)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) t: u32) {
    let first = group.x * p.cols;
#if solution
    var sum = 0.0;
    for (var col = t; col < p.cols; col += WG) { sum += x[first + col]; }
    let mean = workgroup_sum(t, sum) / f32(p.cols);

    var squares = 0.0;
    for (var col = t; col < p.cols; col += WG) {
        let deviation = x[first + col] - mean;
        squares += deviation * deviation;
    }
    let scale = inverseSqrt(workgroup_sum(t, squares) / f32(p.cols) + p.eps);

    for (var col = t; col < p.cols; col += WG) {
        y[first + col] = (x[first + col] - mean) * scale * weight[col] + bias[col];
    }
#else
    // Your code here.
#endif
}
