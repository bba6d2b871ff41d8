// One step of the game of life, on a board that wraps round.

fn step_cell(row: u32, col: u32) {
    var alive = 0u;
    for (var i = 0u; i < 3u; i++) {
        for (var j = 0u; j < 3u; j++) {
            let r = (row + p.rows + i - 1u) % p.rows;
            let c = (col + p.cols + j - 1u) % p.cols;
            alive += ids[r * p.cols + c] & 1u;
        }
    }
    let own = ids[row * p.cols + col] & 1u;
    y[row * p.cols + col] = f32(alive == 3u || alive - own == 3u);
}

@compute @workgroup_size(64)
fn row_each(@builtin(global_invocation_id) id: vec3u) {
    for (var col = 0u; col < p.cols; col++) { step_cell(id.x, col); }
}

@compute @workgroup_size(32, 8)
fn cell_each(@builtin(global_invocation_id) id: vec3u) {
    step_cell(id.y, id.x);
}
