// Each row's exponentials over their sum.

@compute @workgroup_size(64)
fn thread_each(@builtin(global_invocation_id) id: vec3u) {
    let start = id.x * p.cols;
    var sum = 0.0;
    for (var j = 0u; j < p.cols; j++) { sum += exp(x[start + j]); }
    for (var j = 0u; j < p.cols; j++) { y[start + j] = exp(x[start + j]) / sum; }
}

@compute @workgroup_size(256)
fn thread_each_element(@builtin(global_invocation_id) id: vec3u) {
    let start = id.y * p.cols;
    var sum = 0.0;
    for (var j = 0u; j < p.cols; j++) { sum += exp(x[start + j]); }
    y[start + id.x] = exp(x[start + id.x]) / sum;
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
    for (var j = t; j < p.cols; j += 256u) { sum += exp(x[start + j]); }
    sum = total(t, sum);
    for (var j = t; j < p.cols; j += 256u) { y[start + j] = exp(x[start + j]) / sum; }
}
