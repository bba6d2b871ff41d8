// The gradient of softmax/forward.wgsl, by the formulas in softmax/gradients.wgsl.
// One team takes one row, and each thread keeps its items in registers.
#include "softmax/gradients.wgsl"

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(group: Workgroup, thread: Thread, @builtin(num_workgroups) grid: vec3u) {
    let row = team_number(group, thread, grid);
    let rank = rank_in_team(group, thread);
    let count = select(0u, item_count(rank, p.vectors), row < p.rows);

    var kept: array<Item, ITEMS>;
#for k in range(items)
    if ({{ k }} < count) { kept[{{ k }}] = load(row, item(rank, {{ k }})); }
#endfor

    var sum = 0.0;
#for k in range(items)
    if ({{ k }} < count) { sum += term(kept[{{ k }}]); }
#endfor
    sum = team_reduce(SUM, sum, group, thread);

#for k in range(items)
    if ({{ k }} < count) { store(row, item(rank, {{ k }}), kept[{{ k }}], sum); }
#endfor
}
