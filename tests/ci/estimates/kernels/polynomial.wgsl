// A series of 64 terms at each value.

@compute @workgroup_size(256)
fn with_pow(@builtin(global_invocation_id) id: vec3u) {
    let i = id.y * p.cols + id.x;
    var sum = 0.0;
    for (var j = 0u; j < 64u; j++) { sum += pow(abs(x[i]) + 0.1, f32(j)) / f32(j + 1u); }
    y[i] = sum;
}

@compute @workgroup_size(256)
fn horner_loop(@builtin(global_invocation_id) id: vec3u) {
    let i = id.y * p.cols + id.x;
    let v = x[i];
    var sum = 0.0;
    for (var j = 0u; j < 64u; j++) { sum = sum * v + w[j]; }
    y[i] = sum;
}

@compute @workgroup_size(256)
fn horner_unrolled(@builtin(global_invocation_id) id: vec3u) {
    let i = id.y * p.cols + id.x;
    let v = x[i];
    var sum = 0.0;
    #for j in range(64)
    sum = sum * v + {{ 1 / (64 - j) }};
    #endfor
    y[i] = sum;
}
