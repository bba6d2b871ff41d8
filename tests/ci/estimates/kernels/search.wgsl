// The bucket of each value, among the 1024 whose edges are in starts.

@compute @workgroup_size(256)
fn linear(@builtin(global_invocation_id) id: vec3u) {
    let i = id.y * p.cols + id.x;
    let value = ids[i] % starts[1024];
    var bucket = 0u;
    while (starts[bucket + 1u] <= value) { bucket++; }
    y[i] = f32(bucket);
}

@compute @workgroup_size(256)
fn binary(@builtin(global_invocation_id) id: vec3u) {
    let i = id.y * p.cols + id.x;
    let value = ids[i] % starts[1024];
    var low = 0u;
    var high = 1024u;
    while (high - low > 1u) {
        let middle = (low + high) / 2u;
        if (starts[middle] <= value) { low = middle; } else { high = middle; }
    }
    y[i] = f32(low);
}
