// Values picked by a list of random indices.

@compute @workgroup_size(256)
fn anywhere(@builtin(global_invocation_id) id: vec3u) {
    let i = id.y * p.cols + id.x;
    y[i] = x[ids[i] % (p.rows * p.cols)];
}

@compute @workgroup_size(256)
fn from_a_small_table(@builtin(global_invocation_id) id: vec3u) {
    let i = id.y * p.cols + id.x;
    y[i] = x[ids[i] % 1024u];
}

@compute @workgroup_size(256)
fn whole_rows(@builtin(global_invocation_id) id: vec3u) {
    y[id.y * p.cols + id.x] = x[ids[id.y] % p.rows * p.cols + id.x];
}
