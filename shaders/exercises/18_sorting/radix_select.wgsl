/// The k largest, unsorted
///
/// Write to each row of `y` the columns of the `k` largest keys in that row of `x`, in any order.
/// Where keys tie for the last places, any of them will do. Each row has one workgroup, and `k` may
/// be as large as `cols`. The budget allows ten coalesced loads of each key, and no time to sort.
///
/// Hint: Find the `k`th largest key a digit at a time, from the top. Count the next digit of the keys
/// that match what you have so far, with atomics on `bins`.
/// Hint: Go down the bins from the top, and take each one's count from the number still `wanted`,
/// until a bin holds enough. That is the next digit. With 16 bins, every thread can do this itself.
/// Hint: In the end, `k - wanted` keys are above the threshold, and `wanted` of its equals fill the
/// places that are left. The order is free, so two atomic counters can hand out the places.
struct Params { rows: u32, cols: u32, k: u32 }
@group(0) @binding(0) var<storage, read> x: array<u32>;
@group(0) @binding(1) var<storage, read_write> y: array<u32>;
@group(0) @binding(2) var<uniform> p: Params;

const WG = 256u;
const BITS = 4u;
const DIGITS = 1u << BITS;
var<workgroup> bins: array<atomic<u32>, DIGITS>;
#if solution
var<workgroup> above: atomic<u32>;
var<workgroup> equal: atomic<u32>;
#endif

@compute @workgroup_size(WG)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) t: u32) {
    let cols = p.cols;
    let first = group.x * cols;
#if solution
    if (t == 0u) {
        atomicStore(&above, 0u);
        atomicStore(&equal, 0u);
    }
    var threshold = 0u;
    var known = 0u;  // A mask of the threshold's bits so far.
    var wanted = p.k;
    for (var done = BITS; done <= 32u; done += BITS) {
        let shift = 32u - done;
        if (t < DIGITS) { atomicStore(&bins[t], 0u); }
        workgroupBarrier();
        for (var col = t; col < cols; col += WG) {
            let key = x[first + col];
            if ((key & known) == threshold) { atomicAdd(&bins[(key >> shift) % DIGITS], 1u); }
        }
        workgroupBarrier();
        var digit = DIGITS - 1u;
        for (; digit > 0u; digit--) {
            let count = atomicLoad(&bins[digit]);
            if (count >= wanted) { break; }
            wanted -= count;
        }
        threshold |= digit << shift;
        known |= (DIGITS - 1u) << shift;
        workgroupBarrier();
    }

    for (var col = t; col < cols; col += WG) {
        let key = x[first + col];
        var place = p.k;
        if (key > threshold) { place = atomicAdd(&above, 1u); }
        if (key == threshold) { place = p.k - wanted + atomicAdd(&equal, 1u); }
        if (place < p.k) { y[group.x * p.k + place] = col; }
    }
#else
    // Your code here.
#endif
}
