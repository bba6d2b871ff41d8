// Rung 3 of softmax. One team takes one row, and each thread keeps its items in registers, so the
// row is loaded once. Subtracting the row's peak changes nothing but keeps exp from overflowing.
#include "softmax/operands.wgsl"

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(group: Workgroup, thread: Thread, @builtin(num_workgroups) grid: vec3u) {
    let row = team_number(group, thread, grid);
    let rank = rank_in_team(group, thread);
    let count = select(0u, item_count(rank, p.vectors), row < p.rows);

    var kept: array<Vector, ITEMS>;
#for k in range(items)
    if ({{ k }} < count) { kept[{{ k }}] = load(row, item(rank, {{ k }})); }
#endfor

    var peak = LOWEST;
#for k in range(items)
    if ({{ k }} < count) { peak = max(peak, max_of(kept[{{ k }}])); }
#endfor
    peak = team_reduce(QUICK_MAX, peak, group, thread);  // A NaN still spreads through the sum.

    var sum = 0.0;
#for k in range(items)
    if ({{ k }} < count) { sum += sum_of(exp(kept[{{ k }}] - peak)); }
#endfor
    sum = team_reduce(SUM, sum, group, thread);

#for k in range(items)
    if ({{ k }} < count) { store(row, item(rank, {{ k }}), kept[{{ k }}] - peak, sum); }
#endfor
}
