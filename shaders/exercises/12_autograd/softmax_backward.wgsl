/// Softmax, backwards
///
/// The forward pass took the softmax of each row of `x`, and saved its output `y`. Given the
/// gradient `dy`, write the gradient with respect to `x` to `dx`. Each row has one workgroup, and
/// two passes over it are enough. Keep the loads coalesced.
///
/// Hint: Every element of a row needs the same sum, that of `y * dy`. Find it once, together.
/// Hint: Then `dx = y * (dy - that sum)`. There is no `exp` here, and no maximum.
struct Params { rows: u32, cols: u32 }
@group(0) @binding(0) var<storage, read> y: array<f32>;
@group(0) @binding(1) var<storage, read> dy: array<f32>;
@group(0) @binding(2) var<storage, read_write> dx: array<f32>;
@group(0) @binding(3) var<uniform> p: Params;

const WG = 64u;
var<workgroup> partial: array<f32, WG>;

#include "exercises/given/workgroup_sum.wgsl"

@compute @workgroup_size(WG)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) t: u32) {
    let first = group.x * p.cols;
#if solution
    var sum = 0.0;
    for (var col = t; col < p.cols; col += WG) { sum += y[first + col] * dy[first + col]; }
    let average = workgroup_sum(t, sum);
    for (var col = t; col < p.cols; col += WG) {
        dx[first + col] = y[first + col] * (dy[first + col] - average);
    }
#else
    // Your code here.
#endif
}
