// Rung 2 of softmax, for a row too long for registers. As rung 1, but a team of any size takes the
// row, and it moves vectors. Each walk along the row loads it again.
#include "softmax/operands.wgsl"

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(group: Workgroup, thread: Thread, @builtin(num_workgroups) grid: vec3u) {
    let row = team_number(group, thread, grid);
    let rank = rank_in_team(group, thread);
    let end = select(0u, p.vectors, row < p.rows);

    var peak = LOWEST;
    for (var i = rank; i < end; i += TEAM_SIZE) { peak = max(peak, max_of(load(row, i))); }
    peak = team_reduce(QUICK_MAX, peak, group, thread);  // A NaN still spreads through the sum.

    var sum = 0.0;
    for (var i = rank; i < end; i += TEAM_SIZE) { sum += sum_of(exp(load(row, i) - peak)); }
    sum = team_reduce(SUM, sum, group, thread);

    for (var i = rank; i < end; i += TEAM_SIZE) { store(row, i, load(row, i) - peak, sum); }
}
