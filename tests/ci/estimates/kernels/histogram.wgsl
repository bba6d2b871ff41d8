// How often each of some bins comes up.

@compute @workgroup_size(256)
fn in_storage(@builtin(global_invocation_id) id: vec3u) {
    atomicAdd(&counts[ids[id.y * p.cols + id.x] % 256u], 1u);
}

@compute @workgroup_size(256)
fn many_bins(@builtin(global_invocation_id) id: vec3u) {
    atomicAdd(&counts[ids[id.y * p.cols + id.x] % 65536u], 1u);
}

var<workgroup> bins: array<atomic<u32>, 256>;

@compute @workgroup_size(256)
fn private_bins(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) t: u32) {
    atomicStore(&bins[t], 0u);
    workgroupBarrier();
    for (var col = t; col < p.cols; col += 256u) {
        atomicAdd(&bins[ids[group.x * p.cols + col] % 256u], 1u);
    }
    workgroupBarrier();
    atomicAdd(&counts[t], atomicLoad(&bins[t]));
}
