/// A halo on four sides
///
/// Blur the `rows` × `cols` image `x`: each pixel of `y` is the mean of the 5 × 5 square around it.
/// Beyond an edge, the nearest pixel of the image repeats, which is what `pixel` returns.
/// Twenty-five threads want each pixel, and the budget allows about four loads of it. Let each
/// workgroup fetch what it needs once, in coalesced loads.
///
/// Hint: A 16 × 16 square of results needs a 20 × 20 square of inputs, which starts 2 above and 2
/// to the left.
/// Hint: Fill the tile with two nested loops, which start at `t.y` and `t.x` and step by `TILE`.
/// Threads that lie outside the image must help too.
struct Params { rows: u32, cols: u32 }
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@group(0) @binding(2) var<uniform> p: Params;

const TILE = 16u;
const SPAN = TILE + 4u;
var<workgroup> tile: array<array<f32, SPAN>, SPAN>;

fn pixel(row: i32, col: i32) -> f32 {
    return x[clamp(row, 0, i32(p.rows) - 1) * i32(p.cols) + clamp(col, 0, i32(p.cols) - 1)];
}

@compute @workgroup_size(TILE, TILE)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_id) t: vec3u) {
    let top = group.y * TILE;
    let left = group.x * TILE;
#if solution
    for (var r = t.y; r < SPAN; r += TILE) {
        for (var c = t.x; c < SPAN; c += TILE) {
            tile[r][c] = pixel(i32(top + r) - 2, i32(left + c) - 2);
        }
    }
    workgroupBarrier();
    if (top + t.y >= p.rows || left + t.x >= p.cols) { return; }

    var sum = 0.0;
    for (var r = 0u; r < 5u; r++) {
        for (var c = 0u; c < 5u; c++) { sum += tile[t.y + r][t.x + c]; }
    }
    y[(top + t.y) * p.cols + left + t.x] = sum / 25.0;
#else
    // Your code here.
#endif
}
