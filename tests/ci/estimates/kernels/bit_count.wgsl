// How many bits of each word are set.

@compute @workgroup_size(256)
fn bit_by_bit(@builtin(global_invocation_id) id: vec3u) {
    let i = id.y * p.cols + id.x;
    var word = ids[i];
    var count = 0u;
    while (word != 0u) {
        count += word & 1u;
        word >>= 1u;
    }
    y[i] = f32(count);
}

@compute @workgroup_size(256)
fn built_in(@builtin(global_invocation_id) id: vec3u) {
    let i = id.y * p.cols + id.x;
    y[i] = f32(countOneBits(ids[i]));
}
