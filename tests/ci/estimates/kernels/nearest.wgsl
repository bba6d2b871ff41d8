// The nearest of 32 centres to each point in four dimensions.

@compute @workgroup_size(256)
fn with_roots(@builtin(global_invocation_id) id: vec3u) {
    let i = id.y * p.cols + id.x;
    var best = 1e30;
    for (var centre = 0u; centre < 32u; centre++) {
        var sum = 0.0;
        for (var k = 0u; k < 4u; k++) { sum += pow(abs(x[4u * i + k] - w[4u * centre + k]), 2.0); }
        if (sqrt(sum) < best) {
            best = sqrt(sum);
            y[i] = f32(centre);
        }
    }
}

var<workgroup> centres: array<vec4f, 32>;

@compute @workgroup_size(256)
fn with_vectors(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) t: u32) {
    if (t < 32u) { centres[t] = vec4(w[4u * t], w[4u * t + 1u], w[4u * t + 2u], w[4u * t + 3u]); }
    workgroupBarrier();
    let i = id.y * p.cols + id.x;
    let point = vec4(x[4u * i], x[4u * i + 1u], x[4u * i + 2u], x[4u * i + 3u]);
    var best = 1e30;
    var chosen = 0u;
    for (var centre = 0u; centre < 32u; centre++) {
        let gap = point - centres[centre];
        if (dot(gap, gap) < best) {
            best = dot(gap, gap);
            chosen = centre;
        }
    }
    y[i] = f32(chosen);
}
