// Half of the threads do one long sum, and half another.

fn work(i: u32, is_first: bool) {
    var v = x[i];
    if (is_first) {
        for (var j = 0u; j < 200u; j++) { v = v * 0.99 + 0.5; }
    } else {
        for (var j = 0u; j < 200u; j++) { v = (v + 0.25) * 0.98; }
    }
    y[i] = v;
}

@compute @workgroup_size(256)
fn by_thread(@builtin(global_invocation_id) id: vec3u) {
    work(id.y * p.cols + id.x, id.x % 2u == 0u);
}

@compute @workgroup_size(256)
fn by_warp(@builtin(global_invocation_id) id: vec3u) {
    work(id.y * p.cols + id.x, id.x / 32u % 2u == 0u);
}
