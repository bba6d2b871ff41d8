// The gradients of norm/forward.wgsl, by the formulas in norm/gradients.wgsl. One team takes several
// rows, one after another. Each thread keeps its items and their partial sums in registers.
#include "norm/gradients.wgsl"

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(group: Workgroup, thread: Thread, @builtin(num_workgroups) grid: vec3u) {
    let team = team_number(group, thread, grid);
    let rank = rank_in_team(group, thread);
    let columns = select(0u, item_count(rank, p.vectors), team < p.teams);
    let width = f32(p.vectors * VECTOR_SIZE);

    var kept: array<Item, ITEMS>;
    var partials: array<Partial, ITEMS>;
    for (var iteration = 0u; iteration < p.rows_per_team; iteration++) {
        let number = iteration * p.teams + team;
        let count = select(0u, columns, number < p.rows);
        let row = load_row(number);

        var sums = vec2f(0.0);
#for k in range(items)
        if ({{ k }} < count) {
            kept[{{ k }}] = load(row, item(rank, {{ k }}));
            sums += terms(item(rank, {{ k }}), kept[{{ k }}]);
        }
#endfor
        let means = team_reduce(SUM, sums, group, thread) / width;

#for k in range(items)
        if ({{ k }} < count) { partials[{{ k }}] = finish(row, item(rank, {{ k }}), kept[{{ k }}], means, partials[{{ k }}]); }
#endfor
    }

#for k in range(items)
    if ({{ k }} < columns) { store_partial(team, item(rank, {{ k }}), partials[{{ k }}]); }
#endfor
}
