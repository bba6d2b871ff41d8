/// Repair: first come, first served
///
/// This radix pass should copy `x` to `y`, sorted by the two bits at `p.shift`, with equal digits in
/// their old order. `count` and `scan` are right: they leave in `table` the place where each block's
/// keys of each digit start. But `scatter` hands out places in whatever order the threads arrive.
/// Make it stable. No thread may go through the keys before its own, in workgroup memory or by
/// loading them again. Keep blocks of 256 keys: `table` has no room for more blocks.
///
/// Hint: A key's place is its entry of `table`, plus the number of earlier threads in its workgroup
/// that have the same digit. That number is a scan, and there are four digits.
/// Hint: One scan can do for all four. A u32 has room for four counts of 8 bits, and no thread has
/// more than 255 before it. Scan `1u << (8u * digit)`.
struct Params { n: u32, shift: u32 }
@group(0) @binding(0) var<storage, read> x: array<u32>;
@group(0) @binding(1) var<storage, read_write> y: array<u32>;
@group(0) @binding(2) var<storage, read_write> table: array<u32>;
@group(0) @binding(3) var<uniform> p: Params;

const WG = 256u;
var<workgroup> bins: array<atomic<u32>, 4>;
var<workgroup> sums: array<u32, WG>;

fn digit_of(key: u32) -> u32 { return (key >> p.shift) & 3u; }
fn blocks() -> u32 { return (p.n + WG - 1u) / WG; }

// The sum of the values of the threads before this one (.x), and of all of them (.y). Every thread
// must call it.
fn workgroup_scan(t: u32, value: u32) -> vec2u {
    var sum = value;
    for (var gap = 1u; gap < WG; gap *= 2u) {
        sums[t] = sum;
        workgroupBarrier();
        if (t >= gap) { sum += sums[t - gap]; }
        workgroupBarrier();
    }
    sums[t] = sum;
    return vec2u(sum - value, workgroupUniformLoad(&sums[WG - 1u]));
}

@compute @workgroup_size(WG)
fn count(@builtin(workgroup_id) block: vec3u, @builtin(local_invocation_index) t: u32) {
    let i = block.x * WG + t;
    if (t < 4u) { atomicStore(&bins[t], 0u); }
    workgroupBarrier();
    if (i < p.n) { atomicAdd(&bins[digit_of(x[i])], 1u); }
    workgroupBarrier();
    if (t < 4u) { table[t * blocks() + block.x] = atomicLoad(&bins[t]); }
}

@compute @workgroup_size(WG)
fn scan(@builtin(local_invocation_index) t: u32) {
    let entries = 4u * blocks();
    var carry = 0u;
    for (var start = 0u; start < entries; start += WG) {
        var own = 0u;
        if (start + t < entries) { own = table[start + t]; }
        let scanned = workgroup_scan(t, own);
        if (start + t < entries) { table[start + t] = carry + scanned.x; }
        carry += scanned.y;
    }
}

@compute @workgroup_size(WG)
fn scatter(@builtin(workgroup_id) block: vec3u, @builtin(local_invocation_index) t: u32) {
    let i = block.x * WG + t;
    var key = 0u;
    if (i < p.n) { key = x[i]; }
    let digit = digit_of(key);
#if solution
    // Four counts, a byte each. Only the last thread's sum can overflow, and its own 1 is taken off.
    let before = (workgroup_scan(t, 1u << (8u * digit)).x >> (8u * digit)) & 255u;
    if (i < p.n) { y[table[digit * blocks() + block.x] + before] = key; }
#else
    if (t < 4u) { atomicStore(&bins[t], 0u); }
    workgroupBarrier();
    if (i < p.n) { y[table[digit * blocks() + block.x] + atomicAdd(&bins[digit], 1u)] = key; }
#endif
}
