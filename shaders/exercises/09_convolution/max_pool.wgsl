/// Max pooling
///
/// Each pixel of `y`, which is `out_rows` × `out_cols`, is the largest in a `size` × `size` window
/// of the image `x`. Windows are `stride` apart, and the first starts `padding` above and to the
/// left of the image. Whatever part of a window lies outside the image is ignored: it does not
/// count as 0.
///
/// Hint: A window's corner can be at a negative row or column, so work those out as `i32`.
/// Hint: Start from a value below any pixel, such as `-3.4e38`, and skip the positions outside the
/// image. Check the row and the column separately, or a window will wrap into the next row.
struct Params {
    rows: u32, cols: u32, size: u32, stride: u32, padding: u32, out_rows: u32, out_cols: u32
}
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@group(0) @binding(2) var<uniform> p: Params;

@compute @workgroup_size(8, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if (id.y >= p.out_rows || id.x >= p.out_cols) { return; }
#if solution
    let top = i32(id.y * p.stride) - i32(p.padding);
    let left = i32(id.x * p.stride) - i32(p.padding);
    var best = -3.4028234e38;
    for (var row = max(top, 0); row < min(top + i32(p.size), i32(p.rows)); row++) {
        for (var col = max(left, 0); col < min(left + i32(p.size), i32(p.cols)); col++) {
            best = max(best, x[row * i32(p.cols) + col]);
        }
    }
    y[id.y * p.out_cols + id.x] = best;
#else
    // Your code here.
#endif
}
