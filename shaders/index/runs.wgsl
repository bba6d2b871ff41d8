// What the two kernels of a gather's gradient share. sort.wgsl has listed the positions in `order`,
// so that those which name one row of the table form a *run*. A common token has a long run, and
// one thread would take long over it. So `order` is cut into chunks, and a thread stays in one.
struct Params { count: u32, width: u32, places: u32, chunk: u32, table_rows: u32, part_start: u32, part_rows: u32 }

@group(0) @binding(0) var<storage, read> grad: array<scalar>;
@group(0) @binding(1) var<storage, read> indices: array<{{ index }}>;
@group(0) @binding(2) var<storage, read> order: array<u32>;
@group(0) @binding(5) var<uniform> p: Params;

#include "common/grid.wgsl"
#include "index/rows.wgsl"

fn row_at(place: u32) -> u32 { return row_named(i32(indices[order[place]]), p.table_rows); }

fn starts_run(place: u32) -> bool { return place == 0u || row_at(place - 1u) != row_at(place); }

// The gradient at a place, or 0 unless that is before `end` and names `row`.
fn term(place: u32, end: u32, row: u32, column: u32) -> f32 {
    let inside = min(place, end - 1u);
    let value = f32(grad[order[inside] * p.width + column]);
    return select(0.0, value, all(vec2(place < end, row_at(inside) == row)));
}

// One column's sum from `first` to the end of its run or of its chunk.
fn sum_from(first: u32, column: u32) -> f32 {
    let row = row_at(first);
    let end = min((first / p.chunk + 1u) * p.chunk, p.places);
    var sum = f32(grad[order[first] * p.width + column]);
    for (var place = first + 1u; place < end && row_at(place) == row; place += 8u) {
#for k in range(8)
        sum += term(place + {{ k }}u, end, row, column);
#endfor
    }
    return sum;
}
