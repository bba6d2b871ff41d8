/// Speed up: four products at once
///
/// `a` has `m` rows and `b` has `n`. Each row is `k` words, with four int8 in each. This kernel
/// writes the dot product of every row of `a` with every row of `b` to `c`, which is `m` × `n`. It
/// is right, but spends most of its instructions on taking words apart. The budget has no room for
/// that: multiply the words while they are packed. The sums must stay exact.
///
/// Hint: `dot4I8Packed(left, right)` takes two words, and gives the sum of the four products of
/// their bytes as an `i32`.
/// Hint: The whole of the inner loop goes. `dot4U8Packed` would take the bytes for 0 to 255.
struct Params { m: u32, n: u32, k: u32 }
@group(0) @binding(0) var<storage, read> a: array<u32>;
@group(0) @binding(1) var<storage, read> b: array<u32>;
@group(0) @binding(2) var<storage, read_write> c: array<i32>;
@group(0) @binding(3) var<uniform> p: Params;

@compute @workgroup_size(8, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if (id.x >= p.n || id.y >= p.m) { return; }
    var sum = 0;
    for (var j = 0u; j < p.k; j++) {
        let left = a[id.y * p.k + j];
        let right = b[id.x * p.k + j];
#if solution
        sum += dot4I8Packed(left, right);
#else
        for (var bit = 0u; bit < 32u; bit += 8u) {
            sum += extractBits(i32(left), bit, 8u) * extractBits(i32(right), bit, 8u);
        }
#endif
    }
    c[id.y * p.n + id.x] = sum;
}
