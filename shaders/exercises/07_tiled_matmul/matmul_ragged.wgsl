/// Repair: ragged edges
///
/// This tiled matmul was only ever tried on 8 × 8 matrices, which are exactly one tile. Make it
/// right and safe for any `m`, `n` and `k`, and keep its tiles. It has one kind of fault where a
/// tile hangs over the edge of a matrix, and another as soon as the loop turns twice.
///
/// Hint: A cell of a tile that lies outside its matrix must still be written. Which value leaves a
/// sum of products unchanged?
/// Hint: A thread outside `c` still has cells to fetch for the others. Guard only its store.
/// Hint: A quick thread starts on the next tiles while a slow one is still reading these.
struct Params { m: u32, n: u32, k: u32 }
@group(0) @binding(0) var<storage, read> a: array<f32>;
@group(0) @binding(1) var<storage, read> b: array<f32>;
@group(0) @binding(2) var<storage, read_write> c: array<f32>;
@group(0) @binding(3) var<uniform> p: Params;

const TILE = 8u;
var<workgroup> tile_a: array<array<f32, TILE>, TILE>;
var<workgroup> tile_b: array<array<f32, TILE>, TILE>;

@compute @workgroup_size(TILE, TILE)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_id) t: vec3u) {
    let row = id.y;
    let col = id.x;
    var sum = 0.0;
    for (var start = 0u; start < p.k; start += TILE) {
#if solution
        tile_a[t.y][t.x] = 0.0;
        tile_b[t.y][t.x] = 0.0;
        if (row < p.m && start + t.x < p.k) { tile_a[t.y][t.x] = a[row * p.k + start + t.x]; }
        if (start + t.y < p.k && col < p.n) { tile_b[t.y][t.x] = b[(start + t.y) * p.n + col]; }
#else
        tile_a[t.y][t.x] = a[row * p.k + start + t.x];
        tile_b[t.y][t.x] = b[(start + t.y) * p.n + col];
#endif
        workgroupBarrier();
        for (var i = 0u; i < TILE; i++) { sum += tile_a[t.y][i] * tile_b[i][t.x]; }
#if solution
        workgroupBarrier();  // All have finished with these tiles.
#endif
    }
#if solution
    if (row < p.m && col < p.n) { c[row * p.n + col] = sum; }
#else
    c[row * p.n + col] = sum;
#endif
}
