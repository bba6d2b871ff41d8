// The gradient of a gather: each row of the table gets the sum of the rows that were read from it.
// sort.wgsl has put those side by side in `order`. A thread at the first of them sums one column,
// so there are no atomics and every run gives the same bits. Other rows keep their zeros.
struct Params { count: u32, width: u32, table_rows: u32, part_start: u32, part_rows: u32 }

@group(0) @binding(0) var<storage, read> grad: array<scalar>;
@group(0) @binding(1) var<storage, read> indices: array<{{ index }}>;
@group(0) @binding(2) var<storage, read> order: array<u32>;
@group(0) @binding(3) var<storage, read_write> part: array<scalar>;
@group(0) @binding(4) var<uniform> p: Params;

#include "common/grid.wgsl"
#include "index/rows.wgsl"

fn row_at(place: u32) -> u32 {
    return row_named(i32(indices[order[place]]), p.table_rows) - p.part_start;
}

@compute @workgroup_size({{ workgroup_size }})
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) grid: vec3u) {
    let i = thread_number(id, grid);
    if (i >= p.count) { return; }
    let first = i / p.width;
    let column = i % p.width;
    let row = row_at(first);
    if (row >= p.part_rows || (first > 0u && row_at(first - 1u) == row)) { return; }

    let places = p.count / p.width;
    var sum = 0.0;
    for (var place = first; place < places && row_at(place) == row; place++) {
        sum += f32(grad[order[place] * p.width + column]);
    }
    part[row * p.width + column] = scalar(sum);
}
