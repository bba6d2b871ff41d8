/// Whose entry is this?
///
/// A matrix in CSR has `rows` rows and `entries` entries. Write to `y` the row of each entry. One
/// row may hold most of the entries, and hundreds of others may be empty, so no thread can afford to
/// walk along a row, or along `starts`. The grid has a thread for each entry.
///
/// Hint: `starts` is sorted, so a binary search finds an entry's row in about log2(rows) steps.
/// Hint: Empty rows share their start with the row after them. You want the last row whose start is
/// not above the entry's number.
/// Hint: Keep `starts[low] <= entry` and `entry < starts[high]` true, from `low = 0` and
/// `high = p.rows`. Move one of them to the middle, until they are neighbours.
struct Params { rows: u32, entries: u32 }
@group(0) @binding(0) var<storage, read> starts: array<u32>;
@group(0) @binding(1) var<storage, read_write> y: array<u32>;
@group(0) @binding(2) var<uniform> p: Params;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let entry = id.x;
    if (entry >= p.entries) { return; }
#if solution
    var low = 0u;
    var high = p.rows;
    while (high - low > 1u) {
        let middle = (low + high) / 2u;
        if (starts[middle] <= entry) { low = middle; } else { high = middle; }
    }
    y[entry] = low;
#else
    // Your code here.
#endif
}
