// y = W x for a matrix of float32, as lessons/matvec_packed.wgsl does it for one of few bits. A
// workgroup takes four rows, and its threads share out the columns. cols is a multiple of 4.
struct Params { rows: u32, cols: u32 }
@group(0) @binding(0) var<storage, read> w: array<vec4f>;
@group(0) @binding(1) var<storage, read> x: array<vec4f>;
@group(0) @binding(2) var<storage, read_write> y: array<f32>;
@group(0) @binding(3) var<uniform> p: Params;

const WG = 64u;
var<workgroup> partial: array<vec4f, WG>;

@compute @workgroup_size(WG)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) t: u32) {
    let rows = min(4u * group.x + vec4u(0u, 1u, 2u, 3u), vec4u(p.rows - 1u));
    let fours = p.cols / 4u;
    var sums = vec4f(0.0);
    for (var j = t; j < fours; j += WG) {
        let at = rows * fours + j;
        let inputs = x[j];
        sums += vec4f(
            dot(w[at.x], inputs), dot(w[at.y], inputs), dot(w[at.z], inputs), dot(w[at.w], inputs),
        );
    }

    partial[t] = sums;
    for (var gap = WG / 2u; gap > 0u; gap /= 2u) {
        workgroupBarrier();
        if (t < gap) { partial[t] += partial[t + gap]; }
    }
    let totals = workgroupUniformLoad(&partial[0]);
    let row = 4u * group.x + t;
    if (t < 4u && row < p.rows) { y[row] = totals[t]; }
}
