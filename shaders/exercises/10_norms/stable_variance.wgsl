/// Repair: right on paper
///
/// This kernel writes the variance of each row of `x` to `y`, as the mean of the squares minus the
/// square of the mean. The algebra is right. But a row may hold numbers near 10,000, or near any
/// other value, that differ by about 1, and an `f32` keeps only seven digits. Compute the same
/// quantity in a way that survives.
///
/// Hint: The squares are near 100,000,000, where neighbouring `f32` values are 8 apart. The answer
/// is lost before the subtraction happens.
/// Hint: Subtract first, and square afterwards. That takes the mean, and so a second pass.
struct Params { rows: u32, cols: u32 }
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@group(0) @binding(2) var<uniform> p: Params;

const WG = 64u;
var<workgroup> partial: array<f32, WG>;

#include "exercises/given/workgroup_sum.wgsl"

@compute @workgroup_size(WG)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) t: u32) {
    let first = group.x * p.cols;
    var sum = 0.0;
    var squares = 0.0;
#if solution
    for (var col = t; col < p.cols; col += WG) { sum += x[first + col]; }
    let mean = workgroup_sum(t, sum) / f32(p.cols);
    for (var col = t; col < p.cols; col += WG) {
        let deviation = x[first + col] - mean;
        squares += deviation * deviation;
    }
    let variance = workgroup_sum(t, squares) / f32(p.cols);
#else
    for (var col = t; col < p.cols; col += WG) {
        let value = x[first + col];
        sum += value;
        squares += value * value;
    }
    let mean = workgroup_sum(t, sum) / f32(p.cols);
    let variance = workgroup_sum(t, squares) / f32(p.cols) - mean * mean;
#endif
    if (t == 0u) { y[group.x] = variance; }
}
