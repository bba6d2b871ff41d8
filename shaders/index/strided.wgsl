// Copies a box of elements, each side with its own start and strides. That is a slice, a write
// to a slice, a broadcast, a permutation or one part of a concatenation.
// One thread copies one element, or four where both sides are contiguous.
#if lanes == 4
alias Stored = vec4<scalar>;
#else
alias Stored = scalar;
#endif

struct Params {
    count: u32, x_start: i32, out_start: i32,
#for axis in range(rank)
    size{{ axis }}: u32, x_stride{{ axis }}: i32, out_stride{{ axis }}: i32,
#endfor
}

@group(0) @binding(0) var<storage, read> x: array<Stored>;
@group(0) @binding(1) var<storage, read_write> out: array<Stored>;
@group(0) @binding(2) var<uniform> p: Params;

#include "common/grid.wgsl"

@compute @workgroup_size({{ workgroup_size }})
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) grid: vec3u) {
    var rest = thread_number(id, grid);
    if (rest >= p.count) { return; }

    var index = vec2i(p.x_start, p.out_start);
#for axis in range(rank) | reverse
    index += i32(rest % p.size{{ axis }}) * vec2i(p.x_stride{{ axis }}, p.out_stride{{ axis }});
    rest /= p.size{{ axis }};
#endfor
    out[index.y] = x[index.x];
}
