// Sort each block of 256 values.

var<workgroup> block: array<f32, 256>;

fn order(low: u32, high: u32) {
    let a = block[low];
    let b = block[high];
    block[low] = min(a, b);
    block[high] = max(a, b);
}

@compute @workgroup_size(256)
fn odd_even(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) t: u32) {
    let i = group.y * p.cols + group.x * 256u + t;
    block[t] = x[i];
    for (var turn = 0u; turn < 256u; turn++) {
        workgroupBarrier();
        if (t % 2u == turn % 2u && t < 255u) { order(t, t + 1u); }
    }
    workgroupBarrier();
    y[i] = block[t];
}

@compute @workgroup_size(256)
fn bitonic(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) t: u32) {
    let i = group.y * p.cols + group.x * 256u + t;
    block[t] = x[i];
    for (var run = 2u; run <= 256u; run *= 2u) {
        for (var gap = run / 2u; gap > 0u; gap /= 2u) {
            workgroupBarrier();
            let other = t ^ gap;
            if (other > t) {
                if ((t & run) == 0u) { order(t, other); } else { order(other, t); }
            }
        }
    }
    workgroupBarrier();
    y[i] = block[t];
}
