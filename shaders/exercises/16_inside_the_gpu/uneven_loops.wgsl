/// Speed up: waiting for the slowest lane
///
/// Each column of `x` is a cup of coffee, and each row a different starting temperature. Column
/// `col` cools for `steps[col]` steps. Most columns need a few steps and some need many, so every
/// warp waits for one slow lane. Make at least 80% of the lanes active, and spend no flops on
/// steps that are not needed. For once, the loads need not be coalesced.
///
/// Hint: Which elements are sure to take the same number of steps?
/// Hint: A warp is 32 consecutive threads, counted along `x` first. Lay it down a column, and mend
/// the `// @workgroups` line to match.
struct Params { rows: u32, cols: u32 }
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read> steps: array<u32>;
@group(0) @binding(2) var<storage, read_write> y: array<f32>;
@group(0) @binding(3) var<uniform> p: Params;

#if solution
// @workgroups ceil(rows / 32), ceil(cols / 2)
#else
// @workgroups ceil(cols / 32), ceil(rows / 2)
#endif
@compute @workgroup_size(32, 2)
fn main(@builtin(global_invocation_id) id: vec3u) {
#if solution
    let row = id.x;
    let col = id.y;
#else
    let row = id.y;
    let col = id.x;
#endif
    if (row >= p.rows || col >= p.cols) { return; }
    var heat = x[row * p.cols + col];
    let count = steps[col];
    for (var step = 0u; step < count; step++) { heat -= 0.01 * heat * abs(heat); }
    y[row * p.cols + col] = heat;
}
