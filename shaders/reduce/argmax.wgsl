// The first position of the maximum along the middle axis of (outer, length, inner). One team takes
// one slice of one line. A long line has several, and another launch picks among their winners.
#include "common/team.wgsl"

struct Params { jobs: u32, length: u32, inner: u32, slices: u32, slice_length: u32 }

@group(0) @binding(0) var<storage, read> x: array<scalar>;
#if has_positions
@group(0) @binding(1) var<storage, read> positions: array<i32>;  // Where each value of x was found.
fn position_of(top: u32, i: u32) -> i32 { return positions[top + i * p.inner]; }
#else
fn position_of(top: u32, i: u32) -> i32 { return i32(i); }
#endif
@group(0) @binding(2) var<storage, read_write> keys: array<u32>;
@group(0) @binding(3) var<storage, read_write> winners: array<i32>;
@group(0) @binding(4) var<uniform> p: Params;

const SIGN = 0x80000000u;
const LAST = 0xffffffffu;

// A value's *key* is a u32 in the same order. As in NumPy, NaN beats all, and -0 ties with 0.
#if scalar == "u32"
fn key_of(value: scalar) -> u32 { return value; }
#elif scalar == "i32"
fn key_of(value: scalar) -> u32 { return bitcast<u32>(value) ^ SIGN; }
#else
fn key_of(value: scalar) -> u32 {
    let bits = bitcast<u32>(f32(value));
    return select(select(bits | SIGN, ~bits, bits > SIGN), LAST, is_nan(f32(value)));
}
#endif

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(group: Workgroup, thread: Thread, @builtin(num_workgroups) grid: vec3u) {
    let job = team_number(group, thread, grid);
    let rank = rank_in_team(group, thread);
    let top = job / p.inner / p.slices * p.length * p.inner + job % p.inner;
    let start = job / p.inner % p.slices * p.slice_length;
    let end = select(0u, min(start + p.slice_length, p.length), job < p.jobs);

    var best = 0u;
    var place = start;
    // Several loads wait for memory together. Those past the end read the last value again.
    for (var i = start + rank; i < end; i += {{ loads }}u * TEAM_SIZE) {
#for k in range(loads)
        let at{{ k }} = min(item(i, {{ k }}), end - 1u);
        let key{{ k }} = key_of(x[top + at{{ k }} * p.inner]);
#endfor
#for k in range(loads)
        place = select(place, at{{ k }}, key{{ k }} > best);
        best = max(best, key{{ k }});
#endfor
    }

    let peak = team_reduce(MAX, best, group, thread);
    let first = team_reduce(MIN, select(LAST, place, best == peak), group, thread);
    if (rank == 0u && job < p.jobs) {
        keys[job] = peak;
        winners[job] = position_of(top, first);
    }
}
