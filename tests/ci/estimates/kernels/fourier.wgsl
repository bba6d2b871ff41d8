// The cosine transform of each block of 256 samples, term by term.

@compute @workgroup_size(256)
fn cosine_each_term(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) t: u32) {
    let start = group.y * p.cols + group.x * 256u;
    var sum = 0.0;
    for (var k = 0u; k < 256u; k++) { sum += x[start + k] * cos(0.0245437 * f32(k * t)); }
    y[start + t] = sum;
}

var<workgroup> cosines: array<f32, 256>;

@compute @workgroup_size(256)
fn from_a_table(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) t: u32) {
    let start = group.y * p.cols + group.x * 256u;
    cosines[t] = cos(0.0245437 * f32(t));
    workgroupBarrier();
    var sum = 0.0;
    for (var k = 0u; k < 256u; k++) { sum += x[start + k] * cosines[k * t % 256u]; }
    y[start + t] = sum;
}
