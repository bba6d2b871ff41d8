// The sum of each column.

@compute @workgroup_size(64)
fn thread_each(@builtin(global_invocation_id) id: vec3u) {
    var sum = 0.0;
    for (var row = 0u; row < p.rows; row++) { sum += x[row * p.cols + id.x]; }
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
fn workgroup_each(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) t: u32) {
    var sum = 0.0;
    for (var row = t; row < p.rows; row += 256u) { sum += x[row * p.cols + group.x]; }
    sum = total(t, sum);
    if (t == 0u) { y[group.x] = sum; }
}

var<workgroup> strips: array<array<f32, 32>, 32>;

@compute @workgroup_size(32, 32)
fn in_strips(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_id) t: vec3u) {
    let col = group.x * 32u + t.x;
    var sum = 0.0;
    for (var row = t.y; row < p.rows; row += 32u) { sum += x[row * p.cols + col]; }
    strips[t.y][t.x] = sum;
    workgroupBarrier();
    if (t.y == 0u) {
        for (var j = 1u; j < 32u; j++) { sum += strips[j][t.x]; }
        y[col] = sum;
    }
}
