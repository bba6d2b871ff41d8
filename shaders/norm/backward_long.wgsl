// As norm/backward.wgsl, for a row too long for registers. The second walk along the row loads it
// again, and the partial sums stay in global memory.
#include "norm/gradients.wgsl"

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(group: Workgroup, thread: Thread, @builtin(num_workgroups) grid: vec3u) {
    let team = team_number(group, thread, grid);
    let rank = rank_in_team(group, thread);
    let columns = select(0u, p.vectors, team < p.teams);
    let width = f32(p.vectors * VECTOR_SIZE);

    for (var i = rank; i < columns; i += TEAM_SIZE) { store_partial(team, i, Partial()); }
    for (var iteration = 0u; iteration < p.rows_per_team; iteration++) {
        let number = iteration * p.teams + team;
        let end = select(0u, columns, number < p.rows);
        let row = load_row(number);

        var sums = vec2f(0.0);
        for (var i = rank; i < end; i += TEAM_SIZE) { sums += terms(i, load(row, i)); }
        let means = team_reduce(SUM, sums, group, thread) / width;

        for (var i = rank; i < end; i += TEAM_SIZE) {
            store_partial(team, i, finish(row, i, load(row, i), means, load_partial(team, i)));
        }
    }
}
