/// One atomic for each workgroup
///
/// Count the elements of `x` that are greater than `threshold`, and add that number to `count[0]`,
/// which starts at 0. Many workgroups share the count, so it takes `atomicAdd(&count[0], ...)`. But
/// atomics on one address wait their turn, and the budget allows only a few for each workgroup.
/// Load each element once, and let all the threads count.
///
/// Hint: Count within the workgroup first. `found` is an atomic too, and a far cheaper one.
/// Hint: There are three phases, with barriers between: one thread sets `found` to 0 with
/// `atomicStore`, all add to it, and one passes on its `atomicLoad`.
struct Params { n: u32, threshold: f32 }
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> count: array<atomic<u32>>;
@group(0) @binding(2) var<uniform> p: Params;

var<workgroup> found: atomic<u32>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) t: u32) {
#if solution
    if (t == 0u) { atomicStore(&found, 0u); }
    workgroupBarrier();
    if (id.x < p.n && x[id.x] > p.threshold) { atomicAdd(&found, 1u); }
    workgroupBarrier();
    if (t == 0u) { atomicAdd(&count[0], atomicLoad(&found)); }
#else
    // Your code here.
#endif
}
