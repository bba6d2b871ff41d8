// out[i] = table[indices[i]], for whole rows. One thread copies one element, or four where
// the rows allow, and the sizes count those.
// A table too large to bind comes in parts, and each launch serves the indices in its part.
#if lanes == 4
alias Stored = vec4<scalar>;
#else
alias Stored = scalar;
#endif

struct Params { count: u32, width: u32, table_rows: u32, part_start: u32, part_rows: u32 }

@group(0) @binding(0) var<storage, read> part: array<Stored>;
@group(0) @binding(1) var<storage, read> indices: array<{{ index }}>;
@group(0) @binding(2) var<storage, read_write> out: array<Stored>;
@group(0) @binding(3) var<uniform> p: Params;

#include "common/grid.wgsl"
#include "index/rows.wgsl"

@compute @workgroup_size({{ workgroup_size }})
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) grid: vec3u) {
    let i = thread_number(id, grid);
    if (i >= p.count) { return; }
    // A row before this part wraps round to a huge number, so one comparison tests both ends.
    let row = row_named(i32(indices[i / p.width]), p.table_rows) - p.part_start;
    if (row < p.part_rows) { out[i] = part[row * p.width + i % p.width]; }
}
