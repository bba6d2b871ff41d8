// Transforms each tile of the planes, and spreads its 16 results over the 16 matrices.
#include "conv/winograd.wgsl"

@group(0) @binding(0) var<storage, read> planes: array<scalar>;
@group(0) @binding(1) var<storage, read_write> matrices: array<f32>;

fn value_at(at: vec3u) -> f32 {
    if (any(at.xy >= SIZE)) { return 0.0; }
    return f32(planes[index_of(at)]);
}

@compute @workgroup_size({{ workgroup_size }})
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) grid: vec3u) {
    let i = thread_number(id, grid);
    if (i >= p.count) { return; }
    let corner = tile_at(i);

    var tile = Tile();
#for y in range(matrix[0] | length)
    #for x in range(matrix[0] | length)
    tile[{{ y }}][{{ x }}] = value_at(corner + vec3u({{ x }}, {{ y }}, 0));
    #endfor
#endfor
    tile = half_transform(half_transform(tile));
#for k in range(16)
    matrices[{{ k }}u * p.count + i] = tile[{{ k // 4 }}][{{ k % 4 }}];
#endfor
}
