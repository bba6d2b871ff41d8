// Twice each value, in workgroups of three sizes.

@compute @workgroup_size(1)
fn of_1(@builtin(global_invocation_id) id: vec3u) {
    let i = id.y * p.cols + id.x;
    y[i] = 2.0 * x[i];
}

@compute @workgroup_size(32)
fn of_32(@builtin(global_invocation_id) id: vec3u) {
    let i = id.y * p.cols + id.x;
    y[i] = 2.0 * x[i];
}

@compute @workgroup_size(256)
fn of_256(@builtin(global_invocation_id) id: vec3u) {
    let i = id.y * p.cols + id.x;
    y[i] = 2.0 * x[i];
}
