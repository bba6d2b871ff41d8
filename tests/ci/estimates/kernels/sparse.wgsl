// A sparse matrix times a vector. Row r has the entries from starts[r] up to starts[r + 1].

@compute @workgroup_size(64)
fn thread_each(@builtin(global_invocation_id) id: vec3u) {
    var sum = 0.0;
    for (var j = starts[id.x]; j < starts[id.x + 1u]; j++) { sum += x[j] * w[ids[j] % p.rows]; }
    y[id.x] = sum;
}

var<workgroup> part: array<f32, 32>;

@compute @workgroup_size(32)
fn warp_each(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) t: u32) {
    var sum = 0.0;
    for (var j = starts[group.x] + t; j < starts[group.x + 1u]; j += 32u) {
        sum += x[j] * w[ids[j] % p.rows];
    }
    part[t] = sum;
    for (var gap = 16u; gap > 0u; gap /= 2u) {
        workgroupBarrier();
        if (t < gap) { part[t] += part[t + gap]; }
    }
    if (t == 0u) { y[group.x] = part[0]; }
}
