// Rung 2 of the norms, for a row too long for registers. As rung 1, but a team of any size takes
// the row, it moves vectors, and it can be a LayerNorm. Each walk along the row loads it again.
#include "norm/operands.wgsl"

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(group: Workgroup, thread: Thread, @builtin(num_workgroups) grid: vec3u) {
    let row = team_number(group, thread, grid);
    let rank = rank_in_team(group, thread);
    let end = select(0u, p.vectors, row < p.rows);
    let width = f32(p.vectors * VECTOR_SIZE);

    var mean = 0.0;
    if (CENTERED) {
        let pivot = pivot_of(row);
        var sum = 0.0;
        for (var i = rank; i < end; i += TEAM_SIZE) { sum += sum_of(load(row, i) - pivot); }
        mean = pivot + team_reduce(SUM, sum, group, thread) / width;
    }

    var squares = 0.0;
    for (var i = rank; i < end; i += TEAM_SIZE) {
        let value = load(row, i);
        store_pre_norm(row, i, value);
        squares += sum_of_squares(value - mean);
    }
    let scale = inverseSqrt(team_reduce(SUM, squares, group, thread) / width + p.eps);

    for (var i = rank; i < end; i += TEAM_SIZE) { store(row, i, (load(row, i) - mean) * scale); }
    if (rank == 0u && row < p.rows) { statistics[row] = vec2f(mean, scale); }
}
