// The squared distance between every two points. A point has 64 coordinates, in a row of x.

@compute @workgroup_size(16, 16)
fn direct(@builtin(global_invocation_id) id: vec3u) {
    var sum = 0.0;
    for (var k = 0u; k < 64u; k++) {
        let gap = x[id.y * 64u + k] - x[id.x * 64u + k];
        sum += gap * gap;
    }
    y[id.y * p.cols + id.x] = sum;
}

var<workgroup> across: array<array<f32, 65>, 16>;
var<workgroup> down: array<array<f32, 65>, 16>;

@compute @workgroup_size(16, 16)
fn staged(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_id) t: vec3u) {
    for (var k = t.x; k < 64u; k += 16u) {
        across[t.y][k] = x[(group.x * 16u + t.y) * 64u + k];
        down[t.y][k] = x[(group.y * 16u + t.y) * 64u + k];
    }
    workgroupBarrier();
    var sum = 0.0;
    for (var k = 0u; k < 64u; k++) {
        let gap = down[t.y][k] - across[t.x][k];
        sum += gap * gap;
    }
    y[(group.y * 16u + t.y) * p.cols + group.x * 16u + t.x] = sum;
}
