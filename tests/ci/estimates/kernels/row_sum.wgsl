// The sum of each row.

var<workgroup> part: array<f32, 256>;

fn total(t: u32, value: f32) -> f32 {
    part[t] = value;
    workgroupBarrier();
    for (var gap = 128u; gap > 0u; gap /= 2u) {
        if (t < gap) { part[t] += part[t + gap]; }
        workgroupBarrier();
    }
    let sum = part[0];
    workgroupBarrier();
    return sum;
}

@compute @workgroup_size(256)
fn thread_0_reads_all(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) t: u32) {
    if (t == 0u) {
        var sum = 0.0;
        for (var j = 0u; j < p.cols; j++) { sum += x[group.x * p.cols + j]; }
        y[group.x] = sum;
    }
}

fn share(row: u32, t: u32) -> f32 {
    var sum = 0.0;
    for (var j = t; j < p.cols; j += 256u) { sum += x[row * p.cols + j]; }
    return sum;
}

@compute @workgroup_size(256)
fn thread_0_finishes(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) t: u32) {
    part[t] = share(group.x, t);
    workgroupBarrier();
    if (t == 0u) {
        var sum = 0.0;
        for (var j = 0u; j < 256u; j++) { sum += part[j]; }
        y[group.x] = sum;
    }
}

@compute @workgroup_size(256)
fn tree(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) t: u32) {
    let sum = total(t, share(group.x, t));
    if (t == 0u) { y[group.x] = sum; }
}
