// A matrix times a vector.

@compute @workgroup_size(64)
fn thread_each(@builtin(global_invocation_id) id: vec3u) {
    var sum = 0.0;
    for (var j = 0u; j < p.cols; j++) { sum += x[id.x * p.cols + j] * w[j]; }
    y[id.x] = sum;
}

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
fn in_chunks(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) t: u32) {
    let chunk = p.cols / 256u;
    var sum = 0.0;
    for (var j = t * chunk; j < (t + 1u) * chunk; j++) { sum += x[group.x * p.cols + j] * w[j]; }
    sum = total(t, sum);
    if (t == 0u) { y[group.x] = sum; }
}

@compute @workgroup_size(256)
fn interleaved(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) t: u32) {
    var sum = 0.0;
    for (var j = t; j < p.cols; j += 256u) { sum += x[group.x * p.cols + j] * w[j]; }
    sum = total(t, sum);
    if (t == 0u) { y[group.x] = sum; }
}
