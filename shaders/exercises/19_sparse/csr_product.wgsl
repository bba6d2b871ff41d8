/// A sparse matrix times a vector
///
/// Write to `y` the product of a matrix in CSR with the vector `x`, with a thread for each row.
/// Row `i` has the entries from `starts[i]` up to, but not including, `starts[i + 1]`. Some rows
/// are empty, and their result is 0. A thread must visit only its own row's entries.
///
/// Hint: Entry number `entry` has the value `values[entry]`, and multiplies the element of `x` whose
/// index is `columns[entry]`.
/// Hint: Start a sum at 0, loop from `starts[row]` while `entry < starts[row + 1u]`, and store the
/// sum after the loop. An empty row then needs no special case.
struct Params { rows: u32 }
@group(0) @binding(0) var<storage, read> starts: array<u32>;
@group(0) @binding(1) var<storage, read> columns: array<u32>;
@group(0) @binding(2) var<storage, read> values: array<f32>;
@group(0) @binding(3) var<storage, read> x: array<f32>;
@group(0) @binding(4) var<storage, read_write> y: array<f32>;
@group(0) @binding(5) var<uniform> p: Params;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let row = id.x;
    if (row >= p.rows) { return; }
#if solution
    var sum = 0.0;
    let end = starts[row + 1u];
    for (var entry = starts[row]; entry < end; entry++) {
        sum += values[entry] * x[columns[entry]];
    }
    y[row] = sum;
#else
    // Your code here.
#endif
}
