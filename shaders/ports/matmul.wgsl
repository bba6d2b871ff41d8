// Tiled matmul: c (m x n) = a (m x k) times b (k x n). One thread computes one element of c.
// One workgroup computes a square of c, and walks along k with a square of a and a square of b.

@group(0) @binding(0) var<storage, read> a: array<f32>;
@group(0) @binding(1) var<storage, read> b: array<f32>;
@group(0) @binding(2) var<storage, read_write> c: array<f32>;
@group(0) @binding(3) var<uniform> m: u32;
@group(0) @binding(4) var<uniform> n: u32;
@group(0) @binding(5) var<uniform> k: u32;

const TILE = {{ tile }}u;
const PAD = {{ padding }}u;  // Spreads a column over the banks.

var<workgroup> a_tile: array<array<f32, TILE + PAD>, TILE>;
var<workgroup> b_tile: array<array<f32, TILE + PAD>, TILE>;

@compute @workgroup_size(TILE, TILE)
fn matmul(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_id) id: vec3u) {
    let x = id.x;
    let y = id.y;
    let top = group.y * TILE;
    let left = group.x * TILE;

    var sum = 0.0;
    for (var start = 0u; start < k; start += TILE) {
        // Past an edge, a tile holds zeros.
        var from_a = 0.0;
        var from_b = 0.0;
#if transpose_a
        // a is stored k x m, so a row that is read becomes a column of the tile.
        if (start + y < k && top + x < m) { from_a = a[(start + y) * m + top + x]; }
#else
        if (top + y < m && start + x < k) { from_a = a[(top + y) * k + start + x]; }
#endif
#if transpose_b
        // b is stored n x k, so a row that is read becomes a column of the tile.
        if (left + y < n && start + x < k) { from_b = b[(left + y) * k + start + x]; }
#else
        if (start + y < k && left + x < n) { from_b = b[(start + y) * n + left + x]; }
#endif
        a_tile{{ "[x][y]" if transpose_a else "[y][x]" }} = from_a;
        b_tile{{ "[x][y]" if transpose_b else "[y][x]" }} = from_b;
        workgroupBarrier();

        for (var i = 0u; i < TILE; i++) {
            sum += a_tile[y][i] * b_tile[i][x];
        }
        workgroupBarrier();
    }

    if (top + y < m && left + x < n) {
        c[(top + y) * n + left + x] = sum;
    }
}
