/// Online softmax
///
/// Write the softmax of each row of `x` to `y` once more, but load each score only twice, in
/// coalesced loads. A row may be too long to keep. So the maximum and the sum of the exponentials
/// have to come from the same pass, although the sum depends on a maximum that you do not know
/// until the end.
///
/// Hint: Keep the sum relative to the largest score so far. When a larger one arrives, a single
/// multiplication corrects all the earlier terms.
/// Hint: `exp(x - new)` is `exp(x - old) * exp(old - new)`.
/// Hint: After the pass, each thread's sum is relative to its own maximum. Correct it in the same
/// way to the row's, before the threads add theirs up.
struct Params { rows: u32, cols: u32 }
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@group(0) @binding(2) var<uniform> p: Params;

const WG = 64u;
var<workgroup> partial: array<f32, WG>;

#include "exercises/given/workgroup_max.wgsl"

#include "exercises/given/workgroup_sum.wgsl"

@compute @workgroup_size(WG)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) t: u32) {
    let first = group.x * p.cols;
#if solution
    var mine = -3.4028234e38;
    var sum = 0.0;
    for (var col = t; col < p.cols; col += WG) {
        let score = x[first + col];
        let raised = max(mine, score);
        sum = sum * exp(mine - raised) + exp(score - raised);
        mine = raised;
    }
    let peak = workgroup_max(t, mine);
    let total = workgroup_sum(t, sum * exp(mine - peak));

    for (var col = t; col < p.cols; col += WG) {
        y[first + col] = exp(x[first + col] - peak) / total;
    }
#else
    // Your code here.
#endif
}
