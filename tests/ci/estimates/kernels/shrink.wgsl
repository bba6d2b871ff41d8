// Shrink an image to an eighth of its width and height, by the mean of each square.

@compute @workgroup_size(8, 8)
fn square_each(@builtin(global_invocation_id) id: vec3u) {
    var sum = 0.0;
    for (var j = 0u; j < 8u; j++) {
        for (var i = 0u; i < 8u; i++) { sum += x[(id.y * 8u + i) * p.cols + id.x * 8u + j]; }
    }
    y[id.y * (p.cols / 8u) + id.x] = sum / 64.0;
}

var<workgroup> columns: array<f32, 256>;

@compute @workgroup_size(256)
fn column_each(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) t: u32) {
    var sum = 0.0;
    for (var i = 0u; i < 8u; i++) { sum += x[(id.y * 8u + i) * p.cols + id.x]; }
    columns[t] = sum;
    workgroupBarrier();
    if (t % 8u == 0u) {
        for (var j = 1u; j < 8u; j++) { sum += columns[t + j]; }
        y[(id.y * p.cols + id.x) / 8u] = sum / 64.0;
    }
}
