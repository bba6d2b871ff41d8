// One pass of a merge sort, which lists the positions in `indices` by the row that each names.
// `order` holds sorted runs, and this merges every WAYS of them into one.
// One thread places one position: after all those that come before it in the runs being merged.
struct Params { count: u32, run_length: u32, table_rows: u32 }

@group(0) @binding(0) var<storage, read> indices: array<{{ index }}>;
@group(0) @binding(1) var<storage, read> order: array<u32>;
@group(0) @binding(2) var<storage, read_write> merged: array<u32>;
@group(0) @binding(3) var<uniform> p: Params;

const WAYS = {{ ways }}u;

#include "common/grid.wgsl"
#include "index/rows.wgsl"

struct Entry { position: u32, row: u32 }

fn entry(place: u32) -> Entry {
    var position = place;  // Before the first pass, each position is a run by itself.
    if (p.run_length > 1u) { position = order[place]; }
    return Entry(position, row_named(i32(indices[position]), p.table_rows));
}

// Equal rows stay in the order of their positions, so there is only one right result.
fn is_before(a: Entry, b: Entry) -> bool {
    return a.row < b.row || (a.row == b.row && a.position < b.position);
}

// A binary search of one sorted run.
fn count_before(mine: Entry, start: u32, end: u32) -> u32 {
    var low = start;
    var high = end;
    while (low < high) {
        let middle = (low + high) / 2u;
        if (is_before(entry(middle), mine)) { low = middle + 1u; } else { high = middle; }
    }
    return low - start;
}

@compute @workgroup_size({{ workgroup_size }})
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) grid: vec3u) {
    let i = thread_number(id, grid);
    if (i >= p.count) { return; }
    let mine = entry(i);
    let first = i - i % (WAYS * p.run_length);
    let end = min(first + WAYS * p.run_length, p.count);
    var place = first;
    for (var start = first; start < end; start += p.run_length) {
        place += count_before(mine, start, min(start + p.run_length, end));
    }
    merged[place] = mine.position;
}
