// The running sums of each block of 256 values.

var<workgroup> part: array<f32, 256>;

@compute @workgroup_size(256)
fn thread_0(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) t: u32) {
    let i = group.y * p.cols + group.x * 256u + t;
    part[t] = x[i];
    workgroupBarrier();
    if (t == 0u) {
        for (var j = 1u; j < 256u; j++) { part[j] += part[j - 1u]; }
    }
    workgroupBarrier();
    y[i] = part[t];
}

@compute @workgroup_size(256)
fn each_from_the_start(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) t: u32) {
    let start = group.y * p.cols + group.x * 256u;
    var sum = 0.0;
    for (var j = 0u; j <= t; j++) { sum += x[start + j]; }
    y[start + t] = sum;
}

@compute @workgroup_size(256)
fn doubling(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) t: u32) {
    let i = group.y * p.cols + group.x * 256u + t;
    var sum = x[i];
    for (var gap = 1u; gap < 256u; gap *= 2u) {
        part[t] = sum;
        workgroupBarrier();
        if (t >= gap) { sum += part[t - gap]; }
        workgroupBarrier();
    }
    y[i] = sum;
}
