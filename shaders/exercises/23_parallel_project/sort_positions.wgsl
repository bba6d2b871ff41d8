/// Positions, in the order of their keys
///
/// Fill `order` with the positions from 0 to `n - 1`, sorted by their `keys`. Positions with equal
/// keys stay in ascending order. Every key is below 65,536, and `n` is at most 65,536.
///
/// You have four launches, as the library does, and you choose each one's grid. Keep all four,
/// even if one does nothing. `spare_a`, `spare_b` and `spare_c` each hold `2 * n + 4096` numbers
/// for your own use, and start unwritten. To pass, the work must grow far more slowly than `n * n`.
struct Params { n: u32 }
@group(0) @binding(0) var<storage, read> keys: array<u32>;
@group(0) @binding(1) var<storage, read_write> order: array<u32>;
@group(0) @binding(2) var<storage, read_write> spare_a: array<u32>;
@group(0) @binding(3) var<storage, read_write> spare_b: array<u32>;
@group(0) @binding(4) var<storage, read_write> spare_c: array<u32>;
@group(0) @binding(5) var<uniform> p: Params;

#if solution
// This reaches the pass mark and no more. It is here for the tests, and is never offered.
const RUN = 128u;

// @workgroups ceil(n / 64)
@compute @workgroup_size(64)
fn first(@builtin(global_invocation_id) id: vec3u) {
    if (id.x >= p.n) { return; }
    let mine = (keys[id.x] << 16u) | id.x;
    let start = id.x - id.x % RUN;
    var place = start;
    for (var j = start; j < min(start + RUN, p.n); j++) { place += u32(((keys[j] << 16u) | j) < mine); }
    spare_a[place] = mine;
}
#else
// @workgroups 1
@compute @workgroup_size(64)
fn first() {}
#endif

// @workgroups 1
@compute @workgroup_size(64)
fn second() {}

// @workgroups 1
@compute @workgroup_size(64)
fn third() {}

// @workgroups ceil(n / 64)
@compute @workgroup_size(64)
fn fourth(@builtin(global_invocation_id) id: vec3u) {
    let i = id.x;
    if (i >= p.n) { return; }
#if solution
    let mine = spare_a[i];
    var place = 0u;
    for (var start = 0u; start < p.n; start += RUN) {
        var low = start;
        var high = min(start + RUN, p.n);
        while (low < high) {
            let middle = (low + high) / 2u;
            if (spare_a[middle] < mine) { low = middle + 1u; } else { high = middle; }
        }
        place += low - start;
    }
    order[place] = mine & 0xffffu;
#else
    // A position's place is the number of positions that come before it.
    let mine = keys[i];
    var place = 0u;
    for (var j = 0u; j < p.n; j++) {
        let other = keys[j];
        place += u32(other < mine || (other == mine && j < i));
    }
    order[place] = i;
#endif
}
