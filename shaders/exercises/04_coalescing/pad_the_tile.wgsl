/// Speed up: bank conflicts
///
/// This kernel computes `y = x + x.T` for an `n` × `n` matrix, and all its global loads and stores
/// are coalesced. But workgroup memory has 32 banks, taken in turn by consecutive floats, and a
/// bank serves one address at a time. When a warp reads down a column of `tile`, its threads queue.
/// Get rid of the queue, and keep the tile and the coalescing.
///
/// Hint: Cell `[r][c]` is in bank `(r * 32 + c) % 32`. Which banks does one column use?
/// Hint: Each row should start one bank further on than the row above. No index needs to change:
/// only the declaration does.
struct Params { n: u32 }
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@group(0) @binding(2) var<uniform> p: Params;

const TILE = 32u;
const HEIGHT = 8u;
#if solution
var<workgroup> tile: array<array<f32, TILE + 1u>, TILE>;
#else
var<workgroup> tile: array<array<f32, TILE>, TILE>;
#endif

// @workgroups ceil(n / 32), ceil(n / 32)
@compute @workgroup_size(TILE, HEIGHT)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_id) t: vec3u) {
    let top = group.y * TILE;
    let left = group.x * TILE;
    // Fetch the square on the other side of the diagonal.
    for (var r = t.y; r < TILE; r += HEIGHT) {
        if (left + r < p.n && top + t.x < p.n) {
            tile[r][t.x] = x[(left + r) * p.n + top + t.x];
        }
    }
    workgroupBarrier();
    for (var r = t.y; r < TILE; r += HEIGHT) {
        if (top + r < p.n && left + t.x < p.n) {
            let i = (top + r) * p.n + left + t.x;
            y[i] = x[i] + tile[t.x][r];
        }
    }
}
