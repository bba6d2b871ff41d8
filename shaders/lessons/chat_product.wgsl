// A matrix times one vector, with the steps before and after it in the same launch:
//     job = "norm"      y = W @ rms_norm(x, gain)
//     job = "swiglu"    the same, but rows of gate and up take turns, and y = swish(gate) * up
//     job = "add"       y += W @ x
// A team of threads goes along four rows together, so that each load of x serves all four.
#include "lessons/chat/weights.wgsl"

struct Params { rows: u32, cols: u32, eps: f32 }
@group(0) @binding(2) var<storage, read> x: array<vec4f>;
#if job != "add"
@group(0) @binding(3) var<storage, read> gain: array<vec4f>;
#endif
@group(0) @binding(4) var<storage, read_write> y: array<vec{{ 2 if job == "swiglu" else 4 }}f>;
@group(0) @binding(5) var<uniform> p: Params;

const WG = 64u;
const TEAM = {{ team_size }}u;  // A power of two, up to WG.
var<workgroup> sums: array<vec4f, WG>;
var<workgroup> squares: array<f32, WG>;

@compute @workgroup_size(WG)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) t: u32) {
    let team = id.x / TEAM;
    let rank = t % TEAM;
    let quads = p.cols / 4u;
    // A team past the end repeats the last rows, because it must still reach the barriers.
    let first = min(4u * team, p.rows - 4u) * quads;

    var sum = vec4f();
    var square = 0.0;
    for (var i = rank; i < quads; i += TEAM) {
        var four = x[i];
#if job != "add"
        square += dot(four, four);
        four *= gain[i];
#endif
        let at = first + i + quads * vec4u(0, 1, 2, 3);
        sum += four * mat4x4f(quad(at.x), quad(at.y), quad(at.z), quad(at.w));
    }

    sums[t] = sum;
    squares[t] = square;
    for (var gap = TEAM / 2u; gap > 0u; gap /= 2u) {
        workgroupBarrier();
        if (rank < gap) {
            sums[t] += sums[t + gap];
            squares[t] += squares[t + gap];
        }
    }
    if (rank > 0u || 4u * team >= p.rows) { return; }

#if job == "add"
    y[team] += sums[t];
#else
    // The norm divides all of x by one number, so the division can wait until after the product.
    let z = sums[t] * inverseSqrt(squares[t] / f32(p.cols) + p.eps);
#if job == "swiglu"
    y[team] = z.xz / (1.0 + exp(min(-z.xz, vec2f(80.0)))) * z.yw;
#else
    y[team] = z;
#endif
#endif
}
