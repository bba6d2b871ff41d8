// How many values are positive.

@compute @workgroup_size(256)
fn one_counter(@builtin(global_invocation_id) id: vec3u) {
    if (x[id.y * p.cols + id.x] > 0.0) { atomicAdd(&counts[0], 1u); }
}

@compute @workgroup_size(256)
fn counter_each_sign(@builtin(global_invocation_id) id: vec3u) {
    atomicAdd(&counts[u32(x[id.y * p.cols + id.x] > 0.0)], 1u);
}

var<workgroup> found: atomic<u32>;

@compute @workgroup_size(256)
fn workgroup_first(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) t: u32) {
    if (t == 0u) { atomicStore(&found, 0u); }
    workgroupBarrier();
    if (x[group.y * p.cols + group.x * 256u + t] > 0.0) { atomicAdd(&found, 1u); }
    workgroupBarrier();
    if (t == 0u) { atomicAdd(&counts[0], atomicLoad(&found)); }
}
