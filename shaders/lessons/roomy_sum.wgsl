// One workgroup adds up one row of x, with a loop and then a tree. The tree needs only WG floats,
// but `partial` takes so many kilobytes, as a large tile would. WG must be a power of two.
#do require(256 * kilobytes >= workgroup_size, "The tree needs 4 bytes for each thread.")
struct Params { cols: u32 }
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@group(0) @binding(2) var<uniform> p: Params;

const WG = {{ workgroup_size }}u;
const ROOM = {{ kilobytes }}u * 256u;
var<workgroup> partial: array<f32, ROOM>;

@compute @workgroup_size(WG)
fn main(@builtin(workgroup_id) row: vec3u, @builtin(local_invocation_index) t: u32) {
    var sum = 0.0;
    for (var col = t; col < p.cols; col += WG) { sum += x[row.x * p.cols + col]; }

    // Rows use different parts of the array, so that no compiler can shrink it.
    let cell = row.x % (ROOM / WG) * WG + t;
    partial[cell] = sum;
    for (var gap = WG / 2u; gap > 0u; gap /= 2u) {
        workgroupBarrier();
        if (t < gap) { partial[cell] += partial[cell + gap]; }
    }
    if (t == 0u) { y[row.x] = partial[cell]; }
}
