// What the three convolution kernels share. Each is a matmul of matrices that are never built:
// a load works out which pixel it stands for. A matmul's batch is a group here.
// The shapes are constants, so that the compiler turns each division into a multiplication.
struct Params { m: u32, n: u32, k: u32, slices: u32, slice_length: u32, across: u32 }

const GROUPS = {{ groups }}u;
const CHANNELS = {{ channels }}u;  // In one group, as is FILTERS.
const FILTERS = {{ filters }}u;
const IMAGE = vec2u({{ image[1] }}, {{ image[0] }});  // Pairs are (x, y).
const OUTPUT = vec2u({{ output[1] }}, {{ output[0] }});
const WINDOW = vec2u({{ window[1] }}, {{ window[0] }});
const STRIDE = vec2u({{ stride[1] }}, {{ stride[0] }});
const BORDER = vec2u({{ border[1] }}, {{ border[0] }});
const DILATION = vec2u({{ dilation[1] }}, {{ dilation[0] }});
const PIXELS = IMAGE.x * IMAGE.y;
const OUTPUTS = OUTPUT.x * OUTPUT.y;
const TAPS = WINDOW.x * WINDOW.y;
// Which way each matrix runs through memory, so that neighbouring threads fetch neighbouring values.
const TRANSPOSE_A = false;
const TRANSPOSE_B = {{ transpose_b }};

// A flat index over planes of the given size, as (x, y, plane).
fn unravel(i: u32, size: vec2u) -> vec3u {
    return vec3u(i % size.x, i / size.x % size.y, i / (size.x * size.y));
}

// A large image has more tiles than one axis of the grid holds, so they go on in later rows.
fn corner_of(group: vec3u, tile: vec2u) -> vec2u {
    let down = (p.m + tile.y - 1u) / tile.y;
    return vec2u(group.y / down * p.across + group.x, group.y % down) * tile;
}

// The matmul moves four values at a time. Here they are four separate accesses.
fn load_a4(group: u32, row: u32, k: u32) -> vec4f {
    if (k >= p.k) { return vec4f(0.0); }
    let at = min(row + vec4u(0, 1, 2, 3), vec4u(p.m - 1u));
    return vec4f(load_a(group, at.x, k), load_a(group, at.y, k), load_a(group, at.z, k), load_a(group, at.w, k));
}

fn load_b4(group: u32, column: u32, k: u32) -> vec4f {
    if (k >= p.k) { return vec4f(0.0); }
    let at = min(column + vec4u(0, 1, 2, 3), vec4u(p.n - 1u));
    return vec4f(load_b(group, at.x, k), load_b(group, at.y, k), load_b(group, at.z, k), load_b(group, at.w, k));
}

fn store_c4(part: u32, row: u32, column: u32, values: vec4f) {
    if (row >= p.m) { return; }
#for j in range(4)
    if (column + {{ j }}u < p.n) { store_c(part, row, column + {{ j }}u, values[{{ j }}]); }
#endfor
}
