// Add twice x to y, with a fixed number of threads that each take many elements.

const THREADS = 65536u;

@compute @workgroup_size(256)
fn piece_each(@builtin(global_invocation_id) id: vec3u) {
    let piece = p.rows * p.cols / THREADS;
    for (var i = id.x * piece; i < (id.x + 1u) * piece; i++) { y[i] += 2.0 * x[i]; }
}

@compute @workgroup_size(256)
fn grid_stride(@builtin(global_invocation_id) id: vec3u) {
    for (var i = id.x; i < p.rows * p.cols; i += THREADS) { y[i] += 2.0 * x[i]; }
}
