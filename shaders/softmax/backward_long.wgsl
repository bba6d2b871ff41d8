// As softmax/backward.wgsl, for a row too long for registers. The second walk loads it again.
#include "softmax/gradients.wgsl"
#include "softmax/batches.wgsl"

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(group: Workgroup, thread: Thread, @builtin(num_workgroups) grid: vec3u) {
    let row = team_number(group, thread, grid);
    let rank = rank_in_team(group, thread);
    let end = select(0u, p.vectors, row < p.rows);

    var sum = 0.0;
    for (var i = rank; i < end; i += BATCH * TEAM_SIZE) {
        let values = load_batch(row, i);
#for k in range(batch)
        if (item(i, {{ k }}) < end) { sum += term(values[{{ k }}]); }
#endfor
    }
    sum = team_reduce(SUM, sum, group, thread);

    for (var left = batches(rank, end); left > 0u; left--) {
        let i = item(rank, (left - 1u) * BATCH);
        let values = load_batch(row, i);
#for k in range(batch)
        if (item(i, {{ k }}) < end) { store(row, item(i, {{ k }}), values[{{ k }}], sum); }
#endfor
    }
}
