/// Where every backward pass starts
///
/// Each row of `logits` scores `cols` possible next tokens, and `targets` holds the right one for
/// each row. The loss is the mean over the rows of:
///
///     log(sum(exp(logits))) - logits[target]
///
/// Write its gradient with respect to the logits to `dlogits`. Each row has one workgroup, and
/// logits can be large.
///
/// Hint: The slope of `log(sum(exp(...)))` with respect to one logit is something that you have
/// already written a kernel for.
/// Hint: The second term touches only one column of each row, and the mean divides everything by
/// `rows`. The word `target` is reserved in WGSL.
struct Params { rows: u32, cols: u32 }
@group(0) @binding(0) var<storage, read> logits: array<f32>;
@group(0) @binding(1) var<storage, read> targets: array<u32>;
@group(0) @binding(2) var<storage, read_write> dlogits: array<f32>;
@group(0) @binding(3) var<uniform> p: Params;

const WG = 64u;
var<workgroup> partial: array<f32, WG>;

#include "exercises/given/workgroup_max.wgsl"

#include "exercises/given/workgroup_sum.wgsl"

@compute @workgroup_size(WG)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) t: u32) {
    let first = group.x * p.cols;
#if solution
    var mine = -3.4028234e38;
    for (var col = t; col < p.cols; col += WG) { mine = max(mine, logits[first + col]); }
    let peak = workgroup_max(t, mine);

    var sum = 0.0;
    for (var col = t; col < p.cols; col += WG) { sum += exp(logits[first + col] - peak); }
    let total = workgroup_sum(t, sum);

    let right = targets[group.x];
    for (var col = t; col < p.cols; col += WG) {
        let chance = exp(logits[first + col] - peak) / total;
        dlogits[first + col] = (chance - f32(col == right)) / f32(p.rows);
    }
#else
    // Your code here.
#endif
}
