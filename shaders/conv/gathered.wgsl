// Four columns of B, which may lie anywhere in the images.
fn load_b4(group: u32, column: u32, k: u32) -> vec4f {
    if (k >= p.k) { return vec4f(0.0); }
    let at = min(column + vec4u(0, 1, 2, 3), vec4u(p.n - 1u));
    return vec4f(load_b(group, at.x, k), load_b(group, at.y, k), load_b(group, at.z, k), load_b(group, at.w, k));
}
