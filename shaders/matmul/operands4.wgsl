// matmul/operands.wgsl for the top rungs, which move four values at a time: four rows of A, four
// columns of B or of C. Where those lie side by side in memory and are aligned, the matrix is
// *wide*: it is bound as vec4s, and that is one access.
const EXACT = {{ exact }};  // Whether the tiles divide the matrices exactly, so that no guard is needed.
const TRANSPOSE_A = {{ transpose_a }};
const TRANSPOSE_B = {{ transpose_b }};
alias Result = {{ result }};

struct Params { m: u32, n: u32, k: u32, slices: u32, slice_length: u32, a_stride: u32, b_stride: u32 }
#if sizes
// A large product gets a kernel of its own. Constant strides save a dozen registers, and that lets
// twice as many workgroups run at once.
const p = Params({{ sizes | join(", ") }});
#else
@group(0) @binding(3) var<uniform> p: Params;
#endif

fn corner_of(group: vec3u, tile: vec2u) -> vec2u { return group.xy * tile; }

// Past the edge of a side, loads repeat its last values. Those only reach sums that are never stored.
fn first_of_four(i: u32, side: u32) -> u32 { return select(min(i, side - 4u), i, EXACT); }
fn each_of_four(i: u32, side: u32) -> vec4u {
    let four = i + vec4u(0, 1, 2, 3);
    return select(min(four, vec4u(side - 1u)), four, EXACT);
}

#if wide_a
@group(0) @binding(0) var<storage, read> a: array<vec4<scalar>>;
fn load_a4(batch: u32, row: u32, k: u32) -> vec4f {
    if (!EXACT && k >= p.k) { return vec4f(0.0); }
    return vec4f(a[batch * (p.a_stride / 4u) + k * (p.m / 4u) + first_of_four(row, p.m) / 4u]);
}
#else
@group(0) @binding(0) var<storage, read> a: array<scalar>;
fn load_a4(batch: u32, row: u32, k: u32) -> vec4f {
    if (!EXACT && k >= p.k) { return vec4f(0.0); }
    let rows = each_of_four(row, p.m);
    let at = batch * p.a_stride + select(rows * p.k + k, rows + k * p.m, TRANSPOSE_A);
    return vec4f(vec4(a[at.x], a[at.y], a[at.z], a[at.w]));
}
#endif

#if wide_b
@group(0) @binding(1) var<storage, read> b: array<vec4<scalar>>;
fn load_b4(batch: u32, column: u32, k: u32) -> vec4f {
    if (!EXACT && k >= p.k) { return vec4f(0.0); }
    return vec4f(b[batch * (p.b_stride / 4u) + k * (p.n / 4u) + first_of_four(column, p.n) / 4u]);
}
#else
@group(0) @binding(1) var<storage, read> b: array<scalar>;
fn load_b4(batch: u32, column: u32, k: u32) -> vec4f {
    if (!EXACT && k >= p.k) { return vec4f(0.0); }
    let columns = each_of_four(column, p.n);
    let at = batch * p.b_stride + select(columns + k * p.n, columns * p.k + k, TRANSPOSE_B);
    return vec4f(vec4(b[at.x], b[at.y], b[at.z], b[at.w]));
}
#endif

#if wide_c
@group(0) @binding(2) var<storage, read_write> c: array<vec4<Result>>;
fn store_c4(part: u32, row: u32, column: u32, values: vec4f) {
    if (!EXACT && (row >= p.m || column >= p.n)) { return; }
    c[((part * p.m + row) * p.n + column) / 4u] = vec4<Result>(values);
}
#else
@group(0) @binding(2) var<storage, read_write> c: array<Result>;
fn store_c4(part: u32, row: u32, column: u32, values: vec4f) {
    if (row >= p.m || column >= p.n) { return; }
    let at = (part * p.m + row) * p.n + column;
    c[at] = Result(values.x);
    #for j in [1, 2, 3]
    if (column + {{ j }}u < p.n) { c[at + {{ j }}u] = Result(values[{{ j }}]); }
    #endfor
}
#endif
