/// Repair: too narrow to add in
///
/// This kernel should write the mean of the squares of each row of `x` to `y`, as an RMS norm
/// needs. `x` holds float16, and so does everything else in the kernel. That loses digits on every
/// row, and far more on one with values in the hundreds. Make it as accurate as float32, and keep
/// its coalesced loads and its tree.
///
/// Hint: What is 300 × 300 in float16? And 2048 + 1?
/// Hint: Convert each value with `f32(...)` as soon as it is loaded, before it is squared.
/// Hint: The sums in workgroup memory need the wider type too.
enable f16;

struct Params { rows: u32, cols: u32 }
@group(0) @binding(0) var<storage, read> x: array<f16>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@group(0) @binding(2) var<uniform> p: Params;

const WG = 64u;
#if solution
var<workgroup> partial: array<f32, WG>;
#else
var<workgroup> partial: array<f16, WG>;
#endif

@compute @workgroup_size(WG)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) t: u32) {
#if solution
    var sum = 0.0f;
#else
    var sum = 0.0h;
#endif
    for (var col = t; col < p.cols; col += WG) {
#if solution
        let value = f32(x[group.x * p.cols + col]);
#else
        let value = x[group.x * p.cols + col];
#endif
        sum += value * value;
    }
    partial[t] = sum;
    for (var gap = WG / 2u; gap > 0u; gap /= 2u) {
        workgroupBarrier();
        if (t < gap) { partial[t] += partial[t + gap]; }
    }
    if (t == 0u) { y[group.x] = f32(partial[0]) / f32(p.cols); }
}
