// Rung 2 of softmax, for a row too long for registers. As rung 1, but a team of any size takes the
// row, it moves vectors, and it walks along the row only twice: the first walk keeps a running peak,
// and scales its sum down whenever that rises.
#include "softmax/operands.wgsl"

alias Item = Vector;
#include "softmax/batches.wgsl"

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(group: Workgroup, thread: Thread, @builtin(num_workgroups) grid: vec3u) {
    let row = team_number(group, thread, grid);
    let rank = rank_in_team(group, thread);
    let end = select(0u, p.vectors, row < p.rows);

    var my_peak = LOWEST;
    var my_sum = 0.0;
    for (var i = rank; i < end; i += BATCH * TEAM_SIZE) {
        let values = load_batch(row, i);
        let before = my_peak;
#for k in range(batch)
        my_peak = max(my_peak, max_of(values[{{ k }}]));
#endfor
        my_sum *= exp(before - my_peak);
#for k in range(batch)
        if (item(i, {{ k }}) < end) { my_sum += sum_of(exp(values[{{ k }}] - my_peak)); }
#endfor
    }
    let peak = team_reduce(QUICK_MAX, my_peak, group, thread);  // A NaN still spreads through the sum.
    let sum = team_reduce(SUM, my_sum * exp(my_peak - peak), group, thread);

    for (var left = batches(rank, end); left > 0u; left--) {
        let i = item(rank, (left - 1u) * BATCH);
        let values = load_batch(row, i);
#for k in range(batch)
        if (item(i, {{ k }}) < end) { store(row, item(i, {{ k }}), values[{{ k }}] - peak, sum); }
#endfor
    }
}
