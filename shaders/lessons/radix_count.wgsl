// The first step of a radix pass. One workgroup counts how many keys of its block have each digit.
#include "lessons/radix/digits.wgsl"
@group(0) @binding(0) var<storage, read> x: array<u32>;
@group(0) @binding(1) var<storage, read_write> counts: array<u32>;
@group(0) @binding(2) var<uniform> p: Params;

var<workgroup> bins: array<atomic<u32>, DIGITS>;

@compute @workgroup_size(WG)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) t: u32) {
    let first = group.x * BLOCK;
    for (var digit = t; digit < DIGITS; digit += WG) { atomicStore(&bins[digit], 0u); }
    workgroupBarrier();
    for (var cell = t; cell < BLOCK; cell += WG) {
        if (first + cell < p.n) { atomicAdd(&bins[digit_of(x[first + cell])], 1u); }
    }
    workgroupBarrier();
    for (var digit = t; digit < DIGITS; digit += WG) {
        counts[entry(digit, group.x)] = atomicLoad(&bins[digit]);
    }
}
