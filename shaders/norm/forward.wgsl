// Rung 3 of the norms: RMSNorm and LayerNorm, with or without adding a residual first.
// One team takes one row. Each thread keeps its items in registers, so every value crosses the
// memory bus once. The template unrolls the loops: registers cannot be indexed by a variable.
#include "norm/operands.wgsl"

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(group: Workgroup, thread: Thread, @builtin(num_workgroups) grid: vec3u) {
    let row = team_number(group, thread, grid);
    let rank = rank_in_team(group, thread);
    let count = select(0u, item_count(rank, p.vectors), row < p.rows);
    let width = f32(p.vectors * VECTOR_SIZE);

    var kept: array<Vector, ITEMS>;
#for k in range(items)
    if ({{ k }} < count) { kept[{{ k }}] = load(row, item(rank, {{ k }})); }
#endfor
    // These come before any barrier, so that the memory bus has work while the team waits.
#for k in range(items)
    if ({{ k }} < count) { store_pre_norm(row, item(rank, {{ k }}), kept[{{ k }}]); }
#endfor

    var mean = 0.0;
    if (CENTERED) {
        let pivot = pivot_of(row);
        var sum = 0.0;
#for k in range(items)
        if ({{ k }} < count) { sum += sum_of(kept[{{ k }}] - pivot); }
#endfor
        mean = pivot + team_reduce(SUM, sum, group, thread) / width;
    }

    var squares = 0.0;
#for k in range(items)
    if ({{ k }} < count) { squares += sum_of_squares(kept[{{ k }}] - mean); }
#endfor
    let scale = inverseSqrt(team_reduce(SUM, squares, group, thread) / width + p.eps);

#for k in range(items)
    if ({{ k }} < count) { store(row, item(rank, {{ k }}), (kept[{{ k }}] - mean) * scale); }
#endfor
    if (rank == 0u && row < p.rows) { statistics[row] = vec2f(mean, scale); }
}
