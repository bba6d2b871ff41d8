// A grid holds at most 65,535 workgroups along an axis, so a long one is folded into rows.
// `grid` is num_workgroups, which must be an argument of the entry point itself: on Direct3D 12,
// wgpu fills it in nowhere else.
fn thread_number(id: vec3u, grid: vec3u) -> u32 {
    return id.y * grid.x * {{ workgroup_size }}u + id.x;
}
