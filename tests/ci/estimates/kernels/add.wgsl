// The sum of two matrices.

@compute @workgroup_size(256)
fn along_rows(@builtin(global_invocation_id) id: vec3u) {
    let i = id.y * p.cols + id.x;
    y[i] = x[i] + w[i];
}

@compute @workgroup_size(1, 256)
fn down_columns(@builtin(global_invocation_id) id: vec3u) {
    let i = id.y * p.cols + id.x;
    y[i] = x[i] + w[i];
}

@compute @workgroup_size(256)
fn four_in_a_row(@builtin(global_invocation_id) id: vec3u) {
    if (4u * id.x >= p.cols) { return; }
    for (var j = 0u; j < 4u; j++) {
        let i = id.y * p.cols + 4u * id.x + j;
        y[i] = x[i] + w[i];
    }
}
