/// Every key finds its place
///
/// Each row of `a` has `m` sorted keys, and each row of `b` has `n`. Merge the two into that row of
/// `y`, and write to `origin` where each key came from: `i` for `a`'s column `i`, and `m + j` for
/// `b`'s column `j`. Equal keys keep their order, with `a`'s first. There is a thread for each key.
/// The budget has the loads for a binary search each, but not for counting.
///
/// Hint: A key's place is its own column, plus the number of the other row's keys that go before it.
/// Hint: Keep `low = 0u` and `high` at the other row's length. While `low < high`, look at the middle
/// key. If it goes before yours, `low = middle + 1u`, and otherwise `high = middle`.
/// Hint: A key of `a` counts the keys that are `<` it, and a key of `b` those that are `<=` it.
struct Params { rows: u32, m: u32, n: u32 }
@group(0) @binding(0) var<storage, read> a: array<u32>;
@group(0) @binding(1) var<storage, read> b: array<u32>;
@group(0) @binding(2) var<storage, read_write> y: array<u32>;
@group(0) @binding(3) var<storage, read_write> origin: array<u32>;
@group(0) @binding(4) var<uniform> p: Params;

#if solution
fn smaller_in_b(row: u32, key: u32) -> u32 {
    var low = 0u;
    var high = p.n;
    while (low < high) {
        let middle = (low + high) / 2u;
        if (b[row * p.n + middle] < key) { low = middle + 1u; } else { high = middle; }
    }
    return low;
}

fn no_larger_in_a(row: u32, key: u32) -> u32 {
    var low = 0u;
    var high = p.m;
    while (low < high) {
        let middle = (low + high) / 2u;
        if (a[row * p.m + middle] <= key) { low = middle + 1u; } else { high = middle; }
    }
    return low;
}

#endif
@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let row = id.y;
    if (id.x >= p.m + p.n || row >= p.rows) { return; }
#if solution
    var key = 0u;
    var place = row * (p.m + p.n);
    if (id.x < p.m) {
        key = a[row * p.m + id.x];
        place += id.x + smaller_in_b(row, key);
    } else {
        key = b[row * p.n + id.x - p.m];
        place += id.x - p.m + no_larger_in_a(row, key);
    }
    y[place] = key;
    origin[place] = id.x;
#else
    // Your code here.
#endif
}
