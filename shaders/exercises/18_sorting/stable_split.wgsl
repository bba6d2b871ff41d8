/// Zeros first
///
/// Copy each row of `x` to `y`: first the keys whose bit number `p.bit` is 0, and then those where
/// it is 1, each kind in its old order. Each row has one workgroup, and may be many times longer
/// than it. Load each key at most twice, in coalesced loads, and find the places with a scan.
///
/// Hint: The ones start where the zeros end, so first go along the row and count its zeros.
/// Hint: Then take `WG` keys at a time, and scan a flag that is 1 for a zero. Carry the number of
/// zeros so far from one chunk to the next.
/// Hint: The ones need no scan of their own: of the `col` keys before this one, all that are not
/// zeros are ones.
struct Params { rows: u32, cols: u32, bit: u32 }
@group(0) @binding(0) var<storage, read> x: array<u32>;
@group(0) @binding(1) var<storage, read_write> y: array<u32>;
@group(0) @binding(2) var<uniform> p: Params;

const WG = 128u;
var<workgroup> sums: array<u32, WG>;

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
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) t: u32) {
    let cols = p.cols;
    let first = group.x * cols;
#if solution
    var mine = 0u;
    for (var col = t; col < cols; col += WG) { mine += 1u - ((x[first + col] >> p.bit) & 1u); }
    let zeros = workgroup_scan(t, mine).y;

    var carry = 0u;
    for (var start = 0u; start < cols; start += WG) {
        let col = start + t;
        var key = 0u;
        if (col < cols) { key = x[first + col]; }
        let is_zero = ((key >> p.bit) & 1u) == 0u;
        let scanned = workgroup_scan(t, u32(is_zero));
        let before = carry + scanned.x;
        if (col < cols) { y[first + select(zeros + col - before, before, is_zero)] = key; }
        carry += scanned.y;
    }
#else
    // Your code here.
#endif
}
