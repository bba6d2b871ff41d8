// Keep the positive values, in any order.

@compute @workgroup_size(256)
fn slot_each(@builtin(global_invocation_id) id: vec3u) {
    let value = x[id.y * p.cols + id.x];
    if (value > 0.0) { y[atomicAdd(&counts[0], 1u)] = value; }
}

var<workgroup> kept: atomic<u32>;
var<workgroup> start: u32;

@compute @workgroup_size(256)
fn slots_by_workgroup(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) t: u32) {
    if (t == 0u) { atomicStore(&kept, 0u); }
    workgroupBarrier();
    let value = x[group.y * p.cols + group.x * 256u + t];
    var slot = 0u;
    if (value > 0.0) { slot = atomicAdd(&kept, 1u); }
    workgroupBarrier();
    if (t == 0u) { start = atomicAdd(&counts[0], atomicLoad(&kept)); }
    workgroupBarrier();
    if (value > 0.0) { y[start + slot] = value; }
}
