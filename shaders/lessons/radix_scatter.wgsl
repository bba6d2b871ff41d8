// The last step of a radix pass. One workgroup sorts its block by the digit, in workgroup memory,
// and copies each digit's run of keys to where `starts` says.
#include "lessons/radix/digits.wgsl"
@group(0) @binding(0) var<storage, read> x: array<u32>;
@group(0) @binding(1) var<storage, read> starts: array<u32>;
@group(0) @binding(2) var<storage, read_write> y: array<u32>;
@group(0) @binding(3) var<uniform> p: Params;

const PADDING = 0xffffffffu;  // No key is larger, so a stable sort leaves these at the end.
var<workgroup> tile: array<u32, BLOCK + BLOCK / 32u>;
var<workgroup> sums: array<u32, 2u * WG>;
var<workgroup> run_start: array<u32, DIGITS>;

// A spare cell after every 32 keeps threads that are ITEMS cells apart in different banks.
fn at(cell: u32) -> u32 {
    return cell + cell / 32u;
}

// The sum of the values of the threads before this one, and of all of them. Each round reads one
// half of `sums` and writes the other, so it needs only one barrier.
fn workgroup_scan(t: u32, value: u32) -> vec2u {
    var sum = value;
    var side = 0u;
    for (var gap = 1u; gap < WG; gap *= 2u) {
        sums[side + t] = sum;
        workgroupBarrier();
        if (t >= gap) { sum += sums[side + t - gap]; }
        side = WG - side;
    }
    sums[side + t] = sum;
    workgroupBarrier();
    return vec2u(sum - value, sums[side + WG - 1u]);
}

// Move the tile's keys that have a 0 in this bit before those with a 1, and keep each kind's order.
fn split(t: u32, bit: u32) {
    var own = array<u32, ITEMS>();
    var zeros = 0u;
    #for item in range(items)
    own[{{ item }}] = tile[at(t * ITEMS + {{ item }}u)];
    zeros += 1u - ((own[{{ item }}] >> bit) & 1u);
    #endfor
    let scanned = workgroup_scan(t, zeros);  // Its barriers part those reads from these writes.
    var next = vec2u(scanned.x, scanned.y + t * ITEMS - scanned.x);
    #for item in range(items)
    next = put(own[{{ item }}], bit, next);
    #endfor
    workgroupBarrier();
}

// Store a key in the next cell for a 0, or for a 1. Returns the two cells that are next after that.
fn put(key: u32, bit: u32, next: vec2u) -> vec2u {
    let one = (key >> bit) & 1u;
    tile[at(select(next.x, next.y, one == 1u))] = key;
    return next + vec2u(1u - one, one);
}

@compute @workgroup_size(WG)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) t: u32) {
    let first = group.x * BLOCK;
    for (var cell = t; cell < BLOCK; cell += WG) {
        var key = PADDING;
        if (first + cell < p.n) { key = x[first + cell]; }
        tile[at(cell)] = key;
    }
    workgroupBarrier();

    for (var bit = p.shift; bit < min(p.shift + BITS, 32u); bit++) { split(t, bit); }

    // A run starts wherever the digit changes.
    for (var cell = t; cell < BLOCK; cell += WG) {
        let digit = digit_of(tile[at(cell)]);
        if (cell == 0u || digit != digit_of(tile[at(cell - 1u)])) { run_start[digit] = cell; }
    }
    workgroupBarrier();

    // Within a run, neighbouring threads store to neighbouring places.
    for (var cell = t; cell < BLOCK; cell += WG) {
        let key = tile[at(cell)];
        let digit = digit_of(key);
        if (first + cell < p.n) { y[starts[entry(digit, group.x)] + cell - run_start[digit]] = key; }
    }
}
