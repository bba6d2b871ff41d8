/// A histogram of one's own
///
/// `x` holds `n` brightnesses from 0 to 255. Count them into 16 bins of equal width: 0 to 15 go in
/// `counts[0]`, 16 to 31 in `counts[1]`, and so on. `counts` starts at zero. The budget does not
/// stretch to a global atomic for each element. Load each element once, and let all the threads
/// count.
///
/// Hint: Give each workgroup its own 16 bins, as an `array<atomic<u32>, BINS>` in workgroup memory.
/// Hint: Clear the bins, count into them, and add them to `counts`, with barriers between. In the
/// first and last phase, thread `t` looks after bin `t`.
struct Params { n: u32 }
@group(0) @binding(0) var<storage, read> x: array<u32>;
@group(0) @binding(1) var<storage, read_write> counts: array<atomic<u32>>;
@group(0) @binding(2) var<uniform> p: Params;

const BINS = 16u;
#if solution
var<workgroup> bins: array<atomic<u32>, BINS>;
#endif

@compute @workgroup_size(128)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) t: u32) {
#if solution
    if (t < BINS) { atomicStore(&bins[t], 0u); }
    workgroupBarrier();
    if (id.x < p.n) { atomicAdd(&bins[x[id.x] / 16u], 1u); }
    workgroupBarrier();
    if (t < BINS) { atomicAdd(&counts[t], atomicLoad(&bins[t])); }
#else
    // Your code here.
#endif
}
