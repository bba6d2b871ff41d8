/// A tile in registers
///
/// Now 8 × 8 threads compute a 32 × 32 tile of `c = a @ b`, and each owns a 4 × 4 square of it. The
/// fetching is written. Add the products from the tiles, with no more than 3 reads of workgroup
/// memory for every 4 of them, and store the results.
///
/// Hint: At one step along `k`, a thread's 16 products are every pairing of 4 values from `tile_a`
/// with 4 from `tile_b`. That is 8 reads.
/// Hint: Gather the four values of `tile_b` into a `vec4f`. Then each row of the square takes one
/// read of `tile_a`, and one multiply-add of a vector.
/// Hint: `sums[r][s]` belongs in row `top + 4 * t.y + r` and column `left + 4 * t.x + s`. Each of
/// the 16 needs its own guard.
struct Params { m: u32, n: u32, k: u32 }
@group(0) @binding(0) var<storage, read> a: array<f32>;
@group(0) @binding(1) var<storage, read> b: array<f32>;
@group(0) @binding(2) var<storage, read_write> c: array<f32>;
@group(0) @binding(3) var<uniform> p: Params;

const TILE = 32u;
const DEPTH = 8u;
var<workgroup> tile_a: array<array<f32, DEPTH>, TILE>;
var<workgroup> tile_b: array<array<f32, TILE>, DEPTH>;

fn load_a(row: u32, col: u32) -> f32 {
    if (row < p.m && col < p.k) { return a[row * p.k + col]; }
    return 0.0;
}

fn load_b(row: u32, col: u32) -> f32 {
    if (row < p.k && col < p.n) { return b[row * p.n + col]; }
    return 0.0;
}

// @workgroups ceil(n / 32), ceil(m / 32)
@compute @workgroup_size(8, 8)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_id) t: vec3u) {
    let top = group.y * TILE;
    let left = group.x * TILE;
    var sums = array<vec4f, 4>();  // A vector for each row of this thread's square.
    for (var start = 0u; start < p.k; start += DEPTH) {
        for (var part = 0u; part < TILE; part += 8u) {
            tile_a[part + t.y][t.x] = load_a(top + part + t.y, start + t.x);
            tile_b[t.y][part + t.x] = load_b(start + t.y, left + part + t.x);
        }
        workgroupBarrier();
#if solution
        for (var i = 0u; i < DEPTH; i++) {
            let s = 4u * t.x;
            let from_b = vec4f(tile_b[i][s], tile_b[i][s + 1], tile_b[i][s + 2], tile_b[i][s + 3]);
            for (var r = 0u; r < 4u; r++) { sums[r] += tile_a[4u * t.y + r][i] * from_b; }
        }
#else
        // Add the products here.
#endif
        workgroupBarrier();
    }
#if solution
    for (var r = 0u; r < 4u; r++) {
        for (var s = 0u; s < 4u; s++) {
            let row = top + 4u * t.y + r;
            let col = left + 4u * t.x + s;
            if (row < p.m && col < p.n) { c[row * p.n + col] = sums[r][s]; }
        }
    }
#else
    // Store the results here.
#endif
}
