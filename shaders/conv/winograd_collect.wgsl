// Collects each tile's 16 values from the 16 matrices, and transforms them into a tile of the planes.
#include "conv/winograd.wgsl"
#include "conv/bias.wgsl"

@group(0) @binding(0) var<storage, read> matrices: array<f32>;
@group(0) @binding(4) var<storage, read_write> planes: array<scalar>;

fn store(at: vec3u, value: f32) {
    if (all(at.xy < SIZE)) { planes[index_of(at)] = scalar(value); }
}

@compute @workgroup_size({{ workgroup_size }})
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) grid: vec3u) {
    let i = thread_number(id, grid);
    if (i >= p.count) { return; }
    let corner = tile_at(i);
    let offset = bias_of(corner.z % p.channels);

    var tile = Tile();
#for k in range(16)
    tile[{{ k // 4 }}][{{ k % 4 }}] = matrices[{{ k }}u * p.count + i];
#endfor
    tile = half_transform(half_transform(tile));
#for y in range(matrix | length)
    #for x in range(matrix | length)
    store(corner + vec3u({{ x }}, {{ y }}, 0), tile[{{ y }}][{{ x }}] + offset);
    #endfor
#endfor
}
