/// Four results for each thread
///
/// A tiled matmul reads workgroup memory twice for each multiply-add, and that is now what holds it
/// back. Here a 16 × 16 tile of `c = a @ b` has only 16 × 4 threads, and each owns a strip of four
/// results, one above the other. The fetching and the storing are written. Add the products from
/// the tiles, with at most 1.5 reads of workgroup memory for each.
///
/// Hint: `sums[r]` belongs to row `4 * t.y + r` of the tile, and to column `t.x`.
/// Hint: The four results share a column, so at each step along the tile they all need the same
/// value of `tile_b`. Put the loop over that step outside, and keep the value in a `let`.
struct Params { m: u32, n: u32, k: u32 }
@group(0) @binding(0) var<storage, read> a: array<f32>;
@group(0) @binding(1) var<storage, read> b: array<f32>;
@group(0) @binding(2) var<storage, read_write> c: array<f32>;
@group(0) @binding(3) var<uniform> p: Params;

const TILE = 16u;
var<workgroup> tile_a: array<array<f32, TILE>, TILE>;
var<workgroup> tile_b: array<array<f32, TILE>, TILE>;

fn load_a(row: u32, col: u32) -> f32 {
    if (row < p.m && col < p.k) { return a[row * p.k + col]; }
    return 0.0;
}

fn load_b(row: u32, col: u32) -> f32 {
    if (row < p.k && col < p.n) { return b[row * p.n + col]; }
    return 0.0;
}

// @workgroups ceil(n / 16), ceil(m / 16)
@compute @workgroup_size(TILE, TILE / 4u)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_id) t: vec3u) {
    let top = group.y * TILE;
    let col = group.x * TILE + t.x;
    var sums = array<f32, 4>();
    for (var start = 0u; start < p.k; start += TILE) {
        for (var r = t.y; r < TILE; r += TILE / 4u) {
            tile_a[r][t.x] = load_a(top + r, start + t.x);
            tile_b[r][t.x] = load_b(start + r, col);
        }
        workgroupBarrier();
#if solution
        for (var i = 0u; i < TILE; i++) {
            let from_b = tile_b[i][t.x];
            for (var r = 0u; r < 4u; r++) { sums[r] += tile_a[4u * t.y + r][i] * from_b; }
        }
#else
        // Your code here.
#endif
        workgroupBarrier();
    }
    for (var r = 0u; r < 4u; r++) {
        let row = top + 4u * t.y + r;
        if (row < p.m && col < p.n) { c[row * p.n + col] = sums[r]; }
    }
}
