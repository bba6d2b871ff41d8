/// Half the bytes
///
/// Store each of the `n` floats of `x` in `y` as a float16. The largest float16 is 65504, and WGSL
/// does not say what a conversion makes of a larger number. So a value beyond it must be stored as
/// 65504, or as -65504 if it is negative.
///
/// Hint: `f16(value)` converts. WGSL never mixes `f32` and `f16` by itself.
/// Hint: `clamp(value, low, high)` must come first, while the value is still an `f32`.
enable f16;

struct Params { n: u32 }
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f16>;
@group(0) @binding(2) var<uniform> p: Params;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let i = id.x;
    if (i >= p.n) { return; }
#if solution
    y[i] = f16(clamp(x[i], -65504.0, 65504.0));
#else
    // Your code here.
#endif
}
