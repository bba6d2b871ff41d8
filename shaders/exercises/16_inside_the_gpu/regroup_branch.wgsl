/// Speed up: two kinds of work
///
/// `x` is stereo sound: its even samples are the left channel, and its odd samples the right. This
/// kernel puts the left through `soften` and the right through `swell`, so every warp runs both.
/// Change which thread takes which sample, until at least 80% of the lanes are active. The budget
/// has no flops to spare for working out both and keeping one.
///
/// Hint: Nothing says that thread `i` must take sample `i`. The lanes of a warp should all be in
/// the same function at the same time.
/// Hint: The first half of a workgroup could take its even samples, and the second half its odd
/// ones. Or one thread could take a left sample and then a right one.
struct Params { n: u32, steps: u32 }
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@group(0) @binding(2) var<uniform> p: Params;

fn soften(value: f32) -> f32 {
    var v = value;
    for (var step = 0u; step < p.steps; step++) { v -= 0.02 * v * v * v; }
    return v;
}

fn swell(value: f32) -> f32 {
    var v = value;
    for (var step = 0u; step < p.steps; step++) { v += 0.02 * v / (1.0 + abs(v)); }
    return v;
}

const WG = 64u;

// @workgroups ceil(n / 64)
@compute @workgroup_size(WG)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) t: u32) {
#if solution
    let half = WG / 2u;
    let i = group.x * WG + 2u * (t % half) + t / half;
#else
    let i = group.x * WG + t;
#endif
    if (i >= p.n) { return; }
    if (i % 2u == 0u) {
        y[i] = soften(x[i]);
    } else {
        y[i] = swell(x[i]);
    }
}
