/// Quantise a row
///
/// Quantise each row of `w` to int8, as one group. Write the row's largest magnitude over 127 to
/// `scales`. Write each weight over that scale, rounded to the nearest integer, to `q`: four to a
/// word, with the first in the lowest byte. A row of zeros gets a scale of 0, and zeros in `q`.
///
/// `cols` is a multiple of 4, and `w` is declared as vectors, so `w[i]` has the weights of `q[i]`.
/// Each row has one workgroup. Let its threads share both passes, in coalesced loads of whole
/// vectors.
///
/// Hint: In the first pass, each thread finds the largest `abs` in the vectors `t`, `t + WG` and so
/// on. `workgroup_max` combines those.
/// Hint: `vec4i(...)` cuts towards zero, so `round` first. `pack4xI8` makes a word of a `vec4i`.
/// Hint: Do not divide by a scale of 0. For a row of zeros, any other divisor will do.
struct Params { rows: u32, cols: u32 }
@group(0) @binding(0) var<storage, read> w: array<vec4f>;
@group(0) @binding(1) var<storage, read_write> q: array<u32>;
@group(0) @binding(2) var<storage, read_write> scales: array<f32>;
@group(0) @binding(3) var<uniform> p: Params;

const WG = 64u;
var<workgroup> partial: array<f32, WG>;

#include "exercises/given/workgroup_max.wgsl"

@compute @workgroup_size(WG)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) t: u32) {
    let words = p.cols / 4u;
    let first = group.x * words;
#if solution
    var peaks = vec4f(0.0);
    for (var j = t; j < words; j += WG) { peaks = max(peaks, abs(w[first + j])); }
    let scale = workgroup_max(t, max(max(peaks.x, peaks.y), max(peaks.z, peaks.w))) / 127.0;
    if (t == 0u) { scales[group.x] = scale; }

    let divisor = select(scale, 1.0, scale == 0.0);
    for (var j = t; j < words; j += WG) {
        q[first + j] = pack4xI8(vec4i(round(w[first + j] / divisor)));
    }
#else
    // Your code here.
#endif
}
