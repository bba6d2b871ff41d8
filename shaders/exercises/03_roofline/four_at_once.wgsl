/// Four at once
///
/// Update `y` in place to `a * x + y`. Both hold `n` floats, a multiple of 4, and are bound as
/// arrays of `vec4f`, so that one load brings four of them. Load and store whole vectors. That
/// takes a quarter of the threads, and this time you choose the grid: add a line `// @workgroups
/// ...` that works out the number of workgroups from `n`. It may use `+ - * /` and `ceil`.
///
/// Hint: `p.n` counts floats, but an index into `x` counts vectors. Arithmetic on a `vec4f` works
/// on all four parts.
/// Hint: How many floats does one workgroup of 64 threads cover? Divide `n` by that, and round up.
struct Params { n: u32, a: f32 }
@group(0) @binding(0) var<storage, read> x: array<vec4f>;
@group(0) @binding(1) var<storage, read_write> y: array<vec4f>;
@group(0) @binding(2) var<uniform> p: Params;

#if solution
// @workgroups ceil(n / 256)
#endif
@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
#if solution
    let i = id.x;
    if (i >= p.n / 4u) { return; }
    y[i] = p.a * x[i] + y[i];
#else
    // Your code here.
#endif
}
