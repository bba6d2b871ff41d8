// A filter of 64 taps along each row.

@compute @workgroup_size(256)
fn direct(@builtin(global_invocation_id) id: vec3u) {
    var sum = 0.0;
    for (var j = 0u; j < 64u; j++) {
        if (id.x + j < p.cols) { sum += w[j] * x[id.y * p.cols + id.x + j]; }
    }
    y[id.y * p.cols + id.x] = sum;
}

var<workgroup> window: array<f32, 320>;
var<workgroup> taps: array<f32, 64>;

@compute @workgroup_size(256)
fn unrolled_tile(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) t: u32) {
    let col = group.x * 256u + t;
    let i = group.y * p.cols + col;
    window[t] = x[i];
    if (t < 64u) {
        taps[t] = w[t];
        window[256u + t] = 0.0;
        if (col + 256u < p.cols) { window[256u + t] = x[i + 256u]; }
    }
    workgroupBarrier();
    var sum = 0.0;
    #for j in range(64)
    sum += taps[{{ j }}] * window[t + {{ j }}u];
    #endfor
    y[i] = sum;
}
