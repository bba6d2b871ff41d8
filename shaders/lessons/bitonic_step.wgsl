// One step of a sorting network, in place. Cell i meets cell i ^ mask, and the lower of the two
// takes the smaller key. The lower cell's thread does the work, so no two threads share a cell.
struct Params { n: u32, mask: u32 }
@group(0) @binding(0) var<storage, read_write> x: array<u32>;
@group(0) @binding(1) var<uniform> p: Params;

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let low = id.x;
    let high = low ^ p.mask;
    if (high < low || high >= p.n) { return; }
    let a = x[low];
    let b = x[high];
    x[low] = min(a, b);
    x[high] = max(a, b);
}
