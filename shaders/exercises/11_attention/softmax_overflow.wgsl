/// Repair: too large for a float
///
/// This softmax gives each row to one thread, and follows the definition: `exp(x) / sum(exp(x))`.
/// But `exp(89.0)` is already past the largest `f32`, and `exp(-104.0)` is 0. Make it right for
/// rows of very large and of very negative scores, still with a thread to each row.
///
/// Hint: Adding the same number to every score of a row leaves its softmax unchanged. Which number
/// makes every `exp` safe?
/// Hint: Find the row's largest score in a pass of its own. It may well be negative.
struct Params { rows: u32, cols: u32 }
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@group(0) @binding(2) var<uniform> p: Params;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if (id.x >= p.rows) { return; }
    let first = id.x * p.cols;
    var sum = 0.0;
#if solution
    var peak = x[first];
    for (var col = 1u; col < p.cols; col++) { peak = max(peak, x[first + col]); }
    for (var col = 0u; col < p.cols; col++) { sum += exp(x[first + col] - peak); }
    for (var col = 0u; col < p.cols; col++) { y[first + col] = exp(x[first + col] - peak) / sum; }
#else
    for (var col = 0u; col < p.cols; col++) { sum += exp(x[first + col]); }
    for (var col = 0u; col < p.cols; col++) { y[first + col] = exp(x[first + col]) / sum; }
#endif
}
