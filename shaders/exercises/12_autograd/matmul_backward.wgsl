/// Both gradients of a product
///
/// The forward pass computed `c = a @ b`, where `a` is `m` × `k` and `b` is `k` × `n`. Given the
/// gradient `dc`, write the gradients of `a` and `b`. There are two entry points, which run one
/// after the other: `for_a` has a thread for each element of `da`, and `for_b` for each element of
/// `db`. Nothing is stored transposed, so the transposes are in your indices. Store each result
/// once.
///
/// Hint: `a[row, col]` was multiplied by all of row `col` of `b`, and the products went to row
/// `row` of `c`. So its gradient is a sum of `n` terms.
/// Hint: `b[row, col]` was multiplied by all of column `row` of `a`, and the products went to column
/// `col` of `c`. That sum has `m` terms.
/// Hint: A gradient is laid out like its tensor: rows of `a` and `da` are `k` long, and those of
/// `b`, `db` and `dc` are `n` long.
struct Params { m: u32, n: u32, k: u32 }
@group(0) @binding(0) var<storage, read> a: array<f32>;
@group(0) @binding(1) var<storage, read> b: array<f32>;
@group(0) @binding(2) var<storage, read> dc: array<f32>;
@group(0) @binding(3) var<storage, read_write> da: array<f32>;
@group(0) @binding(4) var<storage, read_write> db: array<f32>;
@group(0) @binding(5) var<uniform> p: Params;

@compute @workgroup_size(8, 8)
fn for_a(@builtin(global_invocation_id) id: vec3u) {
    let row = id.y;
    let col = id.x;
#if solution
    if (row >= p.m || col >= p.k) { return; }
    var sum = 0.0;
    for (var j = 0u; j < p.n; j++) { sum += dc[row * p.n + j] * b[col * p.n + j]; }
    da[row * p.k + col] = sum;
#else
    // Your code here.
#endif
}

@compute @workgroup_size(8, 8)
fn for_b(@builtin(global_invocation_id) id: vec3u) {
    let row = id.y;
    let col = id.x;
#if solution
    if (row >= p.k || col >= p.n) { return; }
    var sum = 0.0;
    for (var i = 0u; i < p.m; i++) { sum += a[i * p.k + row] * dc[i * p.n + col]; }
    db[row * p.n + col] = sum;
#else
    // Your code here.
#endif
}
