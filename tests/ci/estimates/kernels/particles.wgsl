// One step of one of the 16 fields of each particle.

@compute @workgroup_size(256)
fn array_of_structs(@builtin(global_invocation_id) id: vec3u) {
    let i = id.y * p.cols + id.x;
    y[16u * i] += 0.1 * x[16u * i];
}

@compute @workgroup_size(256)
fn struct_of_arrays(@builtin(global_invocation_id) id: vec3u) {
    let i = id.y * p.cols + id.x;
    y[i] += 0.1 * x[i];
}
