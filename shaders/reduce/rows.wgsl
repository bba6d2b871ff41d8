// Reduces the last axis. One team reduces one slice of one row: each thread its own items, and then
// the team together. A long row has several slices, whose results another launch reduces.
// With weights, this is a matrix times a vector.
#include "common/team.wgsl"
#include "reduce/operands.wgsl"

struct Params { rows: u32, length: u32, slices: u32, slice_length: u32, divisor: f32 }

#if weighted
@group(0) @binding(1) var<storage, read> weights: array<Stored>;
fn load(row: u32, i: u32) -> Vector { return Vector(x[row * p.length + i]) * Vector(weights[i]); }
#else
fn load(row: u32, i: u32) -> Vector { return Vector(x[row * p.length + i]); }
#endif
@group(0) @binding(2) var<storage, read_write> out: array<Result>;

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(group: Workgroup, thread: Thread, @builtin(num_workgroups) grid: vec3u) {
    let team = team_number(group, thread, grid);
    let rank = rank_in_team(group, thread);
    let row = team / p.slices;
    let start = team % p.slices * p.slice_length;
    let end = select(0u, min(start + p.slice_length, p.length), row < p.rows);

    // A sum starts from 0. A maximum or a minimum starts from a value that it would meet anyway.
    var total = Total();
    if (OP != SUM && start < end) { total = first_of(load(row, start)); }
    var i = start + rank;
    for (; i + 3u * TEAM_SIZE < end; i += 4u * TEAM_SIZE) {  // Four loads wait for memory together.
        let first = combine_vectors(load(row, i), load(row, i + TEAM_SIZE));
        let second = combine_vectors(load(row, i + 2u * TEAM_SIZE), load(row, i + 3u * TEAM_SIZE));
        total = combine(OP, total, total_of(combine_vectors(first, second)));
    }
    for (; i < end; i += TEAM_SIZE) { total = combine(OP, total, total_of(load(row, i))); }

    total = team_reduce(OP, total, group, thread);
    if (MEAN) { total /= Total(p.divisor); }
    if (rank == 0u && row < p.rows) { out[team] = Result(total); }
}
