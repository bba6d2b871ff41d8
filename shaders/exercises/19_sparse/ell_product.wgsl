/// The same product, coalesced
///
/// Write to `y` the product of a matrix in ELL with `x`. Each row has `width` slots, and `columns`
/// and `values` hold slot 0 of every row, then slot 1 of every row, and so on. A row's entries come
/// first. Its other slots are padding, with the column -1 and a value that could be anything. Keep
/// the loads of `columns` and `values` coalesced.
///
/// Hint: Give each row a thread. In one turn of the loop, the threads of a warp should load the same
/// slot of neighbouring rows.
/// Hint: Slot `slot` of row `row` is at `slot * p.rows + row`. Look at its column before you use it
/// as an index: at the first -1, the row is finished.
struct Params { rows: u32, width: u32 }
@group(0) @binding(0) var<storage, read> columns: array<i32>;
@group(0) @binding(1) var<storage, read> values: array<f32>;
@group(0) @binding(2) var<storage, read> x: array<f32>;
@group(0) @binding(3) var<storage, read_write> y: array<f32>;
@group(0) @binding(4) var<uniform> p: Params;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
#if solution
    let row = id.x;
    if (row >= p.rows) { return; }
    var sum = 0.0;
    for (var slot = 0u; slot < p.width; slot++) {
        let at = slot * p.rows + row;
        let column = columns[at];
        if (column < 0) { break; }
        sum += values[at] * x[column];
    }
    y[row] = sum;
#else
    // Your code here.
#endif
}
