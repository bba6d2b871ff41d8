/// Repair: floats as keys
///
/// Give each float of `x` a key in `y`, so that a smaller float always has a smaller key, and equal
/// floats have equal keys. That includes -0.0 and 0.0, which are equal. There is no NaN. This
/// kernel was tested only on positive numbers. Load each element once.
///
/// Hint: The top bit is the sign, and the other 31 grow with the magnitude. So negative floats come
/// out after the positive ones, and backwards.
/// Hint: Set the top bit of a positive float, and flip every bit of a negative one with `~`.
/// Hint: The bits of -0.0 are `0x80000000u`. Treat it as a positive number.
struct Params { n: u32 }
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<u32>;
@group(0) @binding(2) var<uniform> p: Params;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if (id.x >= p.n) { return; }
    let bits = bitcast<u32>(x[id.x]);
#if solution
    let top = 0x80000000u;
    y[id.x] = select(bits | top, ~bits, bits > top);  // -0.0 is `top` itself.
#else
    y[id.x] = bits;
#endif
}
