// As softmax/backward.wgsl, for a row too long for registers. The second walk loads it again.
#include "softmax/gradients.wgsl"

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(group: Workgroup, thread: Thread, @builtin(num_workgroups) grid: vec3u) {
    let row = team_number(group, thread, grid);
    let rank = rank_in_team(group, thread);
    let end = select(0u, p.vectors, row < p.rows);

    var sum = 0.0;
    for (var i = rank; i < end; i += TEAM_SIZE) { sum += term(load(row, i)); }
    sum = team_reduce(SUM, sum, group, thread);

    for (var i = rank; i < end; i += TEAM_SIZE) { store(row, i, load(row, i), sum); }
}
