/// Repair: left waiting
///
/// This kernel cuts `x` into blocks of 64, and subtracts from each element the first of its block.
/// The last block may be short. The guard is the one you have used so far, but here it is a bug.
/// Keep the spare threads out of `x` and `y` in another way, and still load each element once, in
/// coalesced loads.
///
/// Hint: A barrier waits for every thread of the workgroup. What if some have gone home?
/// Hint: Guard the load and the store separately, and leave the barrier outside both.
struct Params { n: u32 }
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@group(0) @binding(2) var<uniform> p: Params;

const BLOCK = 64u;
var<workgroup> block: array<f32, BLOCK>;

@compute @workgroup_size(BLOCK)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) t: u32) {
    let i = group.x * BLOCK + t;
#if solution
    if (i < p.n) { block[t] = x[i]; }
    workgroupBarrier();
    if (i < p.n) { y[i] = block[t] - block[0]; }
#else
    if (i >= p.n) { return; }
    block[t] = x[i];
    workgroupBarrier();
    y[i] = block[t] - block[0];
#endif
}
