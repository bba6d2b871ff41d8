// The bucket of each value, among those whose edges are in starts. There is one for each row.

@compute @workgroup_size(256)
fn linear(@builtin(global_invocation_id) id: vec3u) {
    let i = id.y * p.cols + id.x;
    let value = ids[i] % starts[p.rows];
    var bucket = 0u;
    while (starts[bucket + 1u] <= value) { bucket++; }
    y[i] = f32(bucket);
}

@compute @workgroup_size(256)
fn binary(@builtin(global_invocation_id) id: vec3u) {
    let i = id.y * p.cols + id.x;
    let value = ids[i] % starts[p.rows];
    var low = 0u;
    var high = p.rows;
    while (high - low > 1u) {
        let middle = (low + high) / 2u;
        if (starts[middle] <= value) { low = middle; } else { high = middle; }
    }
    y[i] = f32(low);
}
