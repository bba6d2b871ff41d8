// y = W x, where a weight is a signed integer of BITS bits times the scale of its GROUP of columns.
// A workgroup takes four rows, so that each load of x serves four weights. Each vector below has a
// part for each of those rows. cols is a multiple of GROUP, and a group is a whole number of words.
struct Params { rows: u32, cols: u32 }
@group(0) @binding(0) var<storage, read> q: array<u32>;
@group(0) @binding(1) var<storage, read> scales: array<f32>;
@group(0) @binding(2) var<storage, read> x: array<vec4f>;
@group(0) @binding(3) var<storage, read_write> y: array<f32>;
@group(0) @binding(4) var<uniform> p: Params;

override BITS: u32 = 8u;  // 2, 4 or 8.
override GROUP: u32 = 32u;
const WG = 64u;
var<workgroup> partial: array<vec4f, WG>;

// The integer in place k of each word. A shift of an i32 to the right keeps its sign.
fn level(words: vec4u, k: u32) -> vec4f {
    let at_top = words << vec4u(32u - BITS * (k + 1u));
    return vec4f(bitcast<vec4i>(at_top) >> vec4u(32u - BITS));
}

@compute @workgroup_size(WG)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) t: u32) {
    let rows = min(4u * group.x + vec4u(0u, 1u, 2u, 3u), vec4u(p.rows - 1u));
    let per_word = 32u / BITS;
    let row_words = p.cols / per_word;
    var sums = vec4f(0.0);
    for (var j = t; j < row_words; j += WG) {
        let at = rows * row_words + j;
        let words = vec4u(q[at.x], q[at.y], q[at.z], q[at.w]);
        var unscaled = vec4f(0.0);
        for (var k = 0u; k < per_word; k += 4u) {
            let inputs = x[(j * per_word + k) / 4u];
            unscaled += level(words, k) * inputs.x + level(words, k + 1u) * inputs.y
                + level(words, k + 2u) * inputs.z + level(words, k + 3u) * inputs.w;
        }
        let of_group = at / (GROUP / per_word);
        sums += unscaled * vec4f(
            scales[of_group.x], scales[of_group.y], scales[of_group.z], scales[of_group.w],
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
