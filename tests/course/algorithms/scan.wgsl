/// A scan across the device
///
/// Write the running sum of `x` to `y`. `blocks` scans each block of 256 and notes its total,
/// `carries` scans the totals in one workgroup, and `spread` adds them on.
///
/// Hint: Only the end of a launch makes one workgroup's stores visible to another.
struct Params { n: u32 }
@group(0) @binding(0) var<storage, read> x: array<u32>;
@group(0) @binding(1) var<storage, read_write> y: array<u32>;
@group(0) @binding(2) var<storage, read_write> totals: array<u32>;
@group(0) @binding(3) var<uniform> p: Params;

const WG = 256u;
var<workgroup> chunk: array<u32, WG>;

// The sum of the values of the threads up to and including this one.
fn workgroup_scan(t: u32, value: u32) -> u32 {
    var sum = value;
    for (var gap = 1u; gap < WG; gap *= 2u) {
        chunk[t] = sum;
        workgroupBarrier();
        if (t >= gap) { sum += chunk[t - gap]; }
        workgroupBarrier();
    }
    return sum;
}

@compute @workgroup_size(WG)
fn blocks(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) t: u32) {
#if solution
    var value = 0u;
    if (id.x < p.n) { value = x[id.x]; }
    let sum = workgroup_scan(t, value);
    if (id.x < p.n) { y[id.x] = sum; }
    if (t == WG - 1u) { totals[id.x / WG] = sum; }
#endif
}

@compute @workgroup_size(WG)
fn carries(@builtin(local_invocation_index) t: u32) {
#if solution
    let count = (p.n + WG - 1u) / WG;
    var carry = 0u;
    for (var start = 0u; start < count; start += WG) {
        var value = 0u;
        if (start + t < count) { value = totals[start + t]; }
        let sum = workgroup_scan(t, value);
        if (start + t < count) { totals[start + t] = carry + sum - value; }
        chunk[t] = sum;
        carry += workgroupUniformLoad(&chunk[WG - 1u]);
    }
#endif
}

@compute @workgroup_size(WG)
fn spread(@builtin(global_invocation_id) id: vec3u) {
#if solution
    if (id.x < p.n) { y[id.x] += totals[id.x / WG]; }
#endif
}
