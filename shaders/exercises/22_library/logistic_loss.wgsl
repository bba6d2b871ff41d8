/// Repair: confidently wrong
///
/// Each of `n` points has a `score` from the network, and a `label` of -1 or 1. Its loss is:
///
///     loss = log(1 + exp(-label * score))
///
/// That is nearly 0 for a large score of the right sign, and nearly the score's size for one of the
/// wrong sign. But `exp(89.0)` is past the largest `f32`. Make the kernel right for every score.
///
/// Hint: Write `z` for `-label * score`. Only a large positive `z` overflows, and its loss should be
/// close to `z`. So clamping `z` gives a finite answer, but a wrong one.
/// Hint: `1 + exp(z)` equals `exp(z) * (exp(-z) + 1)`, and the log of a product is a sum. Use
/// whichever form gives `exp` nothing above 0.
struct Params { n: u32 }
@group(0) @binding(0) var<storage, read> score: array<f32>;
@group(0) @binding(1) var<storage, read> label: array<f32>;
@group(0) @binding(2) var<storage, read_write> loss: array<f32>;
@group(0) @binding(3) var<uniform> p: Params;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let i = id.x;
    if (i >= p.n) { return; }
    let z = -label[i] * score[i];
#if solution
    loss[i] = max(z, 0.0) + log(1.0 + exp(-abs(z)));
#else
    loss[i] = log(1.0 + exp(z));
#endif
}
