// Estimate pi by throwing 64 darts for each element.

fn random(state: ptr<function, u32>) -> f32 {
    *state = *state * 1664525u + 1013904223u;
    return f32(*state >> 8u) / 16777216.0;
}

fn hits(state: ptr<function, u32>) -> bool {
    let a = random(state);
    let b = random(state);
    return a * a + b * b < 1.0;
}

@compute @workgroup_size(256)
fn atomic_each_dart(@builtin(global_invocation_id) id: vec3u) {
    var state = (id.y * p.cols + id.x) * 2654435761u;
    for (var dart = 0u; dart < 64u; dart++) {
        if (hits(&state)) { atomicAdd(&counts[0], 1u); }
    }
}

@compute @workgroup_size(256)
fn atomic_each_thread(@builtin(global_invocation_id) id: vec3u) {
    var state = (id.y * p.cols + id.x) * 2654435761u;
    var inside = 0u;
    for (var dart = 0u; dart < 64u; dart++) { inside += u32(hits(&state)); }
    atomicAdd(&counts[0], inside);
}
