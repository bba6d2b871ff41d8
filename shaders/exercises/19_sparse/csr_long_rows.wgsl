/// Speed up: a few long rows
///
/// This product is right, but waits for its longest row. Most rows have only a few entries, too few
/// for a team. Those with more than `limit` are listed in `listed`, which has `count` elements.
/// `short_rows` is launched with a thread for each row, and then `long_rows` with a workgroup for
/// each row in the list. Share each long row among many threads, with coalesced loads, and leave
/// each short row to one.
///
/// Hint: `short_rows` needs one more line, so that it leaves a row of more than `p.limit` entries
/// alone.
/// Hint: The row of a workgroup of `long_rows` is `listed[group.x]`. Thread `t` starts at entry
/// `starts[row] + t`, and goes on in steps of `WG`.
/// Hint: Finish as in lesson 6: put the sums in `partial`, fold it in half until one is left, and
/// let thread 0 store that.
struct Params { rows: u32, limit: u32, count: u32 }
@group(0) @binding(0) var<storage, read> starts: array<u32>;
@group(0) @binding(1) var<storage, read> columns: array<u32>;
@group(0) @binding(2) var<storage, read> values: array<f32>;
@group(0) @binding(3) var<storage, read> listed: array<u32>;
@group(0) @binding(4) var<storage, read> x: array<f32>;
@group(0) @binding(5) var<storage, read_write> y: array<f32>;
@group(0) @binding(6) var<uniform> p: Params;

const WG = 64u;
var<workgroup> partial: array<f32, WG>;

@compute @workgroup_size(64)
fn short_rows(@builtin(global_invocation_id) id: vec3u) {
    if (id.x >= p.rows) { return; }
    let first = starts[id.x];
    let end = starts[id.x + 1u];
#if solution
    if (end - first > p.limit) { return; }
#endif
    var sum = 0.0;
    for (var entry = first; entry < end; entry++) { sum += values[entry] * x[columns[entry]]; }
    y[id.x] = sum;
}

@compute @workgroup_size(WG)
fn long_rows(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) t: u32) {
#if solution
    let row = listed[group.x];
    let end = starts[row + 1u];
    var sum = 0.0;
    for (var entry = starts[row] + t; entry < end; entry += WG) {
        sum += values[entry] * x[columns[entry]];
    }
    partial[t] = sum;
    for (var gap = WG / 2u; gap > 0u; gap /= 2u) {
        workgroupBarrier();
        if (t < gap) { partial[t] += partial[t + gap]; }
    }
    if (t == 0u) { y[row] = partial[0]; }
#else
    // Your code here.
#endif
}
