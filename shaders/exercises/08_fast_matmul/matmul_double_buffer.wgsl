/// Speed up: half the waiting
///
/// This tiled matmul stops at two barriers in each turn. The second is there only so that nobody
/// overwrites a tile that others are still reading. Make it unnecessary, so that a thread that has
/// finished can already fetch for the next turn. Deleting it is not enough, and the data must still
/// pass through tiles.
///
/// Hint: Nobody would be disturbed if the next turn's values went somewhere else.
/// Hint: Keep two of each tile, and use them in alternate turns. A thread can then be one turn
/// ahead, and the remaining barrier keeps it from being two.
struct Params { m: u32, n: u32, k: u32 }
@group(0) @binding(0) var<storage, read> a: array<f32>;
@group(0) @binding(1) var<storage, read> b: array<f32>;
@group(0) @binding(2) var<storage, read_write> c: array<f32>;
@group(0) @binding(3) var<uniform> p: Params;

const TILE = 16u;
#if solution
// Each tile is flat here, because Windows can lose a store that has three variable indices.
var<workgroup> tile_a: array<array<f32, TILE * TILE>, 2>;
var<workgroup> tile_b: array<array<f32, TILE * TILE>, 2>;
#else
alias Tile = array<array<f32, TILE>, TILE>;
var<workgroup> tile_a: Tile;
var<workgroup> tile_b: Tile;
#endif

fn load_a(row: u32, col: u32) -> f32 {
    if (row < p.m && col < p.k) { return a[row * p.k + col]; }
    return 0.0;
}

fn load_b(row: u32, col: u32) -> f32 {
    if (row < p.k && col < p.n) { return b[row * p.n + col]; }
    return 0.0;
}

// @workgroups ceil(n / 16), ceil(m / 16)
@compute @workgroup_size(TILE, TILE)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_id) t: vec3u) {
    var sum = 0.0;
    for (var start = 0u; start < p.k; start += TILE) {
#if solution
        let side = start / TILE % 2u;
        tile_a[side][t.y * TILE + t.x] = load_a(id.y, start + t.x);
        tile_b[side][t.y * TILE + t.x] = load_b(start + t.y, id.x);
        workgroupBarrier();
        for (var i = 0u; i < TILE; i++) {
            sum += tile_a[side][t.y * TILE + i] * tile_b[side][i * TILE + t.x];
        }
#else
        tile_a[t.y][t.x] = load_a(id.y, start + t.x);
        tile_b[t.y][t.x] = load_b(start + t.y, id.x);
        workgroupBarrier();
        for (var i = 0u; i < TILE; i++) { sum += tile_a[t.y][i] * tile_b[i][t.x]; }
        workgroupBarrier();
#endif
    }
    if (id.y < p.m && id.x < p.n) { c[id.y * p.n + id.x] = sum; }
}
