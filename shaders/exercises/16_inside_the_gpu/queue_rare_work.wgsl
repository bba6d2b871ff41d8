/// Speed up: a queue for the rare case
///
/// This kernel copies `x` to `y`, and puts each loud value, one above 1, through `tame`. About one
/// in ten is loud, in no pattern, so nearly every warp runs `tame` for the sake of three lanes. Let
/// each workgroup first list its loud values, however many, and then deal them out to its first
/// threads. At least 35% of the lanes must be active, so keep the workgroups large: a short list
/// cannot fill a warp. There are no flops to spare for taming the quiet values.
///
/// Hint: `atomicAdd(&waiting, 1u)` returns the count from before, so each thread that calls it gets
/// a place of its own in `queue`. Store the value's index there.
/// Hint: After a barrier, thread `t` takes `queue[t]`, if that many are waiting. No thread may
/// return before the barrier.
/// Hint: Workgroup memory does not start at zero. One thread must clear `waiting` first, and that
/// takes a barrier too.
struct Params { n: u32, steps: u32 }
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@group(0) @binding(2) var<uniform> p: Params;

fn tame(value: f32) -> f32 {
    var v = value;
    for (var step = 0u; step < p.steps; step++) { v -= 0.002 * v * v * v; }
    return v;
}

const WG = 256u;
var<workgroup> queue: array<u32, WG>;
var<workgroup> waiting: atomic<u32>;

@compute @workgroup_size(WG)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) t: u32) {
#if solution
    if (t == 0u) { atomicStore(&waiting, 0u); }
    workgroupBarrier();
    if (id.x < p.n) {
        let value = x[id.x];
        if (value > 1.0) {
            queue[atomicAdd(&waiting, 1u)] = id.x;
        } else {
            y[id.x] = value;
        }
    }
    workgroupBarrier();
    if (t < atomicLoad(&waiting)) {
        let i = queue[t];
        y[i] = tame(x[i]);
    }
#else
    if (id.x >= p.n) { return; }
    var value = x[id.x];
    if (value > 1.0) { value = tame(value); }
    y[id.x] = value;
#endif
}
