// The mean of the 5×5 pixels around each.

fn pixel(row: i32, col: i32) -> f32 {
    return x[clamp(row, 0, i32(p.rows) - 1) * i32(p.cols) + clamp(col, 0, i32(p.cols) - 1)];
}

fn blur(row: u32, col: u32) {
    var sum = 0.0;
    for (var dy = -2; dy <= 2; dy++) {
        for (var dx = -2; dx <= 2; dx++) { sum += pixel(i32(row) + dy, i32(col) + dx); }
    }
    y[row * p.cols + col] = sum / 25.0;
}

@compute @workgroup_size(16, 16)
fn direct(@builtin(global_invocation_id) id: vec3u) {
    blur(id.y, id.x);
}

@compute @workgroup_size(32, 8)
fn swapped(@builtin(global_invocation_id) id: vec3u) {
    blur(id.x, id.y);
}

var<workgroup> tile: array<array<f32, 20>, 20>;

@compute @workgroup_size(16, 16)
fn tiled(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_id) t: vec3u) {
    for (var i = t.y * 16u + t.x; i < 400u; i += 256u) {
        let row = i32(group.y * 16u + i / 20u) - 2;
        tile[i / 20u][i % 20u] = pixel(row, i32(group.x * 16u + i % 20u) - 2);
    }
    workgroupBarrier();
    var sum = 0.0;
    #for dy in range(5)
    #for dx in range(5)
    sum += tile[t.y + {{ dy }}u][t.x + {{ dx }}u];
    #endfor
    #endfor
    y[(group.y * 16u + t.y) * p.cols + group.x * 16u + t.x] = sum / 25.0;
}
