/// A long sum with few results
///
/// This computes `db = a.T @ dc`, where `a` is `m` × `k` and `dc` is `m` × `n`. It is right, but
/// `m` is in the thousands and `db` is tiny, so a few threads do everything. Speed it up: let many
/// workgroups of `parts` each sum a stretch of the `m` rows into `partial`, and let `total` add
/// those up. `partial` has room for `ceil(m / 16)` matrices of the size of `db`. Keep the loads
/// coalesced.
///
/// Hint: Give the grid of `parts` a second axis, with a workgroup for each stretch of 64 rows or so.
/// Hint: Stretch `s` writes its sums from `partial[s * p.k * p.n]` on. The last stretch may be short.
/// Hint: `total` works out from `p.m` how many stretches there were. Round up.
struct Params { m: u32, n: u32, k: u32 }
@group(0) @binding(0) var<storage, read> a: array<f32>;
@group(0) @binding(1) var<storage, read> dc: array<f32>;
@group(0) @binding(2) var<storage, read_write> partial: array<f32>;
@group(0) @binding(3) var<storage, read_write> db: array<f32>;
@group(0) @binding(4) var<uniform> p: Params;

#if solution
const STRETCH = 64u;

// @workgroups ceil(k * n / 32), ceil(m / 64)
#else
// @workgroups ceil(k * n / 32)
#endif
@compute @workgroup_size(32)
fn parts(@builtin(global_invocation_id) id: vec3u) {
    if (id.x >= p.k * p.n) { return; }
    let row = id.x / p.n;
    let col = id.x % p.n;
    var sum = 0.0;
#if solution
    let end = min((id.y + 1u) * STRETCH, p.m);
    for (var i = id.y * STRETCH; i < end; i++) { sum += a[i * p.k + row] * dc[i * p.n + col]; }
    partial[id.y * p.k * p.n + id.x] = sum;
#else
    for (var i = 0u; i < p.m; i++) { sum += a[i * p.k + row] * dc[i * p.n + col]; }
    partial[id.x] = sum;
#endif
}

// @workgroups ceil(k * n / 32)
@compute @workgroup_size(32)
fn total(@builtin(global_invocation_id) id: vec3u) {
    if (id.x >= p.k * p.n) { return; }
#if solution
    let stretches = (p.m + STRETCH - 1u) / STRETCH;
    var sum = 0.0;
    for (var s = 0u; s < stretches; s++) { sum += partial[s * p.k * p.n + id.x]; }
    db[id.x] = sum;
#else
    db[id.x] = partial[id.x];
#endif
}
