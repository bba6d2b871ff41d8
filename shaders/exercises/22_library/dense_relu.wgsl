/// A whole layer in one launch
///
/// `a` is `m` × `k`, `b` is `k` × `n`, and `bias` has one value for each of the `n` columns. Write:
///
///     c = max(a @ b + bias, 0)
///
/// The grid has a thread for each element of `c`, with columns along x. Share the loads of `a` and
/// `b` through tiles in workgroup memory, and store each result only once.
///
/// Hint: Start from the kernel in `product`. Nothing is transposed here, so the strides of `a` are
/// `k` and 1, and those of `b` are `n` and 1.
/// Hint: The bias and the `max` belong to the finished sum, and not to each tile's part of it.
/// Hint: A thread past the last column has no bias to load, but must still reach every barrier.
struct Params { m: u32, n: u32, k: u32 }
@group(0) @binding(0) var<storage, read> a: array<f32>;
@group(0) @binding(1) var<storage, read> b: array<f32>;
@group(0) @binding(2) var<storage, read> bias: array<f32>;
@group(0) @binding(3) var<storage, read_write> c: array<f32>;
@group(0) @binding(4) var<uniform> p: Params;

const TILE = 8u;
var<workgroup> tile_a: array<array<f32, TILE>, TILE>;
var<workgroup> tile_b: array<array<f32, TILE>, TILE>;

@compute @workgroup_size(TILE, TILE)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_id) t: vec3u) {
    let row = id.y;
    let col = id.x;
#if solution
    var sum = 0.0;
    for (var start = 0u; start < p.k; start += TILE) {
        tile_a[t.y][t.x] = 0.0;
        tile_b[t.y][t.x] = 0.0;
        if (row < p.m && start + t.x < p.k) { tile_a[t.y][t.x] = a[row * p.k + start + t.x]; }
        if (start + t.y < p.k && col < p.n) { tile_b[t.y][t.x] = b[(start + t.y) * p.n + col]; }
        workgroupBarrier();
        for (var i = 0u; i < TILE; i++) { sum += tile_a[t.y][i] * tile_b[i][t.x]; }
        workgroupBarrier();  // All have finished with these tiles.
    }
    if (row < p.m && col < p.n) { c[row * p.n + col] = max(sum + bias[col], 0.0); }
#else
    // Your code here.
#endif
}
