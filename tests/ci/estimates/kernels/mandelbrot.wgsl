// The steps that each point takes to escape.

fn escape(row: u32, col: u32) -> f32 {
    let c = vec2f(f32(col) / f32(p.cols) * 3.0 - 2.0, f32(row) / f32(p.rows) * 3.0 - 1.5);
    var z = vec2f(0.0);
    var steps = 0u;
    while (steps < 256u && dot(z, z) < 4.0) {
        z = vec2f(z.x * z.x - z.y * z.y, 2.0 * z.x * z.y) + c;
        steps++;
    }
    return f32(steps);
}

@compute @workgroup_size(8, 8)
fn in_tiles(@builtin(global_invocation_id) id: vec3u) {
    y[id.y * p.cols + id.x] = escape(id.y, id.x);
}

@compute @workgroup_size(256)
fn shuffled(@builtin(global_invocation_id) id: vec3u) {
    y[id.y * p.cols + id.x] = escape((id.y + id.x * 613u) % p.rows, id.x * 1021u % p.cols);
}
