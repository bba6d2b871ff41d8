// Each row less its mean, over its deviation.

@compute @workgroup_size(64)
fn thread_each(@builtin(global_invocation_id) id: vec3u) {
    let start = id.x * p.cols;
    var mean = 0.0;
    for (var j = 0u; j < p.cols; j++) { mean += x[start + j] / f32(p.cols); }
    var spread = 0.0;
    for (var j = 0u; j < p.cols; j++) { spread += (x[start + j] - mean) * (x[start + j] - mean); }
    let scale = inverseSqrt(spread / f32(p.cols) + 1e-5);
    for (var j = 0u; j < p.cols; j++) { y[start + j] = (x[start + j] - mean) * scale; }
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
fn workgroup_each(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) t: u32) {
    let start = group.x * p.cols;
    var sum = 0.0;
    for (var j = t; j < p.cols; j += 256u) { sum += x[start + j]; }
    let mean = total(t, sum) / f32(p.cols);
    var spread = 0.0;
    for (var j = t; j < p.cols; j += 256u) { spread += (x[start + j] - mean) * (x[start + j] - mean); }
    let scale = inverseSqrt(total(t, spread) / f32(p.cols) + 1e-5);
    for (var j = t; j < p.cols; j += 256u) { y[start + j] = (x[start + j] - mean) * scale; }
}
