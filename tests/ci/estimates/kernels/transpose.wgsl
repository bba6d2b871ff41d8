// A square matrix, transposed.

@compute @workgroup_size(256)
fn scattered_stores(@builtin(global_invocation_id) id: vec3u) {
    y[id.x * p.cols + id.y] = x[id.y * p.cols + id.x];
}

@compute @workgroup_size(256)
fn scattered_loads(@builtin(global_invocation_id) id: vec3u) {
    y[id.y * p.cols + id.x] = x[id.x * p.cols + id.y];
}

var<workgroup> tile: array<array<f32, 17>, 16>;

@compute @workgroup_size(16, 16)
fn tiled(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_id) t: vec3u) {
    tile[t.y][t.x] = x[(group.y * 16u + t.y) * p.cols + group.x * 16u + t.x];
    workgroupBarrier();
    y[(group.x * 16u + t.y) * p.cols + group.y * 16u + t.x] = tile[t.x][t.y];
}
