/// Repair: too soon
///
/// This kernel cuts `x` into blocks of 64, and adds each block to its own reverse. `n` is a
/// multiple of 64. It gives the right values on many devices, on most days. Find out why that is
/// luck, and mend it. Keep passing the values through `block`, and load nothing twice.
///
/// Hint: Thread 0 reads the cell that thread 63 writes. What makes thread 63 go first?
/// Hint: `workgroupBarrier()` holds each thread until all have arrived. Put it where everything is
/// written and nothing has been read.
struct Params { n: u32 }
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@group(0) @binding(2) var<uniform> p: Params;

const BLOCK = 64u;
var<workgroup> block: array<f32, BLOCK>;

@compute @workgroup_size(BLOCK)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) t: u32) {
    let i = group.x * BLOCK + t;
    if (group.x * BLOCK >= p.n) { return; }  // All of a workgroup's threads agree on this.
    block[t] = x[i];
#if solution
    workgroupBarrier();
#endif
    y[i] = block[t] + block[BLOCK - 1u - t];
}
