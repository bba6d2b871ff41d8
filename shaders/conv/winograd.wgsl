// What the two transforms of gpulab/ops/winograd.py share. Planes are covered with tiles whose
// corners are STEP apart, and one thread turns one tile X into T X Tᵀ, for a small constant T.
// The other side is 16 matrices, one for each value of a 4×4 tile, of (channels, images × tiles).
#include "common/grid.wgsl"

struct Params { count: u32, channels: u32 }
@group(0) @binding(3) var<uniform> p: Params;

const SIZE = vec2u({{ size[1] }}, {{ size[0] }});  // Of a plane. Pairs are (x, y).
const TILES = vec2u({{ tiles[1] }}, {{ tiles[0] }});
const BORDER = vec2u({{ border[1] }}, {{ border[0] }});
const STEP = 2u;

// The ith tile's corner and plane, as (x, y, plane). Negative wraps round to huge.
fn tile_at(i: u32) -> vec3u {
    let columns = p.count / p.channels;
    let column = i % columns;
    let corner = vec2u(column % TILES.x, column / TILES.x % TILES.y) * STEP - BORDER;
    return vec3u(corner, column / (TILES.x * TILES.y) * p.channels + i / columns);
}

fn index_of(at: vec3u) -> u32 { return (at.z * SIZE.y + at.y) * SIZE.x + at.x; }

alias Tile = array<array<f32, 4>, 4>;  // A smaller tile fills the top left.

// (T X)ᵀ, with T's zeros left out. Twice gives T X Tᵀ.
fn half_transform(x: Tile) -> Tile {
    var y = Tile();
#for row in matrix
    #set i = loop.index0
    #for j in range(4)
    y[{{ j }}][{{ i }}] = {% for k in range(row | length) if row[k] %}{{ " + " if not loop.first else "" }}{{ row[k] | float }} * x[{{ k }}][{{ j }}]{% endfor %};
    #endfor
#endfor
    return y;
}
