// The gradient of a gather: each row of the table gets the sum of the rows that were read from it.
// A thread at the start of a run sums one column, and adds what carry.wgsl found in later chunks.
// There are no atomics, so the bits are the same every time. Other rows keep their zeros.
#include "index/runs.wgsl"

@group(0) @binding(3) var<storage, read> carries: array<f32>;
@group(0) @binding(4) var<storage, read_write> part: array<scalar>;

@compute @workgroup_size({{ workgroup_size }})
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) grid: vec3u) {
    let i = thread_number(id, grid);
    if (i >= p.count) { return; }
    let first = i / p.width;
    let column = i % p.width;
    let row = row_at(first);
    // A row before this part wraps round to a huge number, so one comparison tests both ends.
    if (row - p.part_start >= p.part_rows || !starts_run(first)) { return; }

    var sum = sum_from(first, column);
    for (var next = first / p.chunk + 1u; next * p.chunk < p.places && row_at(next * p.chunk) == row; next++) {
        sum += carries[(next - 1u) * p.width + column];
    }
    part[(row - p.part_start) * p.width + column] = scalar(sum);
}
