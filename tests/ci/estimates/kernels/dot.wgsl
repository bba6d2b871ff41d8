// The dot product of two long vectors, whole or as a sum for each workgroup.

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

@compute @workgroup_size(1)
fn one_thread() {
    var sum = 0.0;
    for (var i = 0u; i < p.rows * p.cols; i++) { sum += x[i] * w[i]; }
    y[0] = sum;
}

@compute @workgroup_size(256)
fn one_workgroup(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) t: u32) {
    var sum = 0.0;
    for (var i = t; i < p.rows * p.cols; i += 256u) { sum += x[i] * w[i]; }
    sum = total(t, sum);
    if (t == 0u) { y[0] = sum; }
}

@compute @workgroup_size(256)
fn partial_sums(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) t: u32) {
    let block = group.y * p.cols / 256u + group.x;
    let sum = total(t, x[block * 256u + t] * w[block * 256u + t]);
    if (t == 0u) { y[block] = sum; }
}

@compute @workgroup_size(256)
fn compare_exchange(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) t: u32) {
    let i = group.y * p.cols + group.x * 256u + t;
    let sum = total(t, x[i] * w[i]);
    if (t == 0u) {
        var old = atomicLoad(&counts[0]);
        loop {
            let next = bitcast<u32>(bitcast<f32>(old) + sum);
            let attempt = atomicCompareExchangeWeak(&counts[0], old, next);
            if (attempt.exchanged) { break; }
            old = attempt.old_value;
        }
    }
}
