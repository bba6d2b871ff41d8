/// Gather, don't scatter
///
/// Average pooling took the mean of `size` × `size` windows, `stride` apart, with no padding. Now
/// run it backwards: each value of `dy`, which is `out_rows` × `out_cols`, is shared equally among
/// the pixels of its window. Write each pixel's total to `dx`, which is `rows` × `cols`. Windows
/// may overlap, and some pixels are in none. A pixel should look only at the windows near it.
///
/// Hint: If each window added to its pixels, overlapping windows would race. So a thread owns a
/// pixel of `dx`, and asks which windows cover it.
/// Hint: Window `r` covers the rows from `r * stride` up to, but not including, `r * stride +
/// size`. The last that can cover a row is `row / stride`, if there is such a window.
struct Params { rows: u32, cols: u32, size: u32, stride: u32, out_rows: u32, out_cols: u32 }
@group(0) @binding(0) var<storage, read> dy: array<f32>;
@group(0) @binding(1) var<storage, read_write> dx: array<f32>;
@group(0) @binding(2) var<uniform> p: Params;

@compute @workgroup_size(8, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if (id.y >= p.rows || id.x >= p.cols) { return; }
#if solution
    // The windows that cover this pixel, along both axes at once.
    let first = (max(id.xy + p.stride, vec2u(p.size)) - p.size) / p.stride;
    let last = min(id.xy / p.stride, vec2u(p.out_cols, p.out_rows) - 1u);
    var sum = 0.0;
    for (var r = first.y; r <= last.y; r++) {
        for (var c = first.x; c <= last.x; c++) { sum += dy[r * p.out_cols + c]; }
    }
    dx[id.y * p.cols + id.x] = sum / f32(p.size * p.size);
#else
    // Your code here.
#endif
}
