// The two matrix products that attention is made of, forward and backward.
//
// A workgroup owns ROWS tokens of one side, and meets the other side COLUMNS tokens at a time.
// `dot_rows` gives the ROWS × COLUMNS table of their dot products, in registers. The kernel makes
// weights of those, in workgroup memory, and `add_weighted` multiplies them by the other side's rows.
// Both work as matmul's top rungs do: a thread keeps a block of the result, and the operands pass
// through workgroup memory a slice at a time, each one fetched while the last is multiplied.
#set threads_x, threads_y = columns // thread_columns, rows // thread_rows
#set threads = threads_x * threads_y
#set score_quads = thread_columns // 4
#set left_fetches = (rows * depth // 4 + threads - 1) // threads
#set right_fetches = (columns * depth // 4 + threads - 1) // threads
#set value_fetches = (value_depth * sum_quads + threads_y - 1) // threads_y
const ROWS = {{ rows }}u;
const COLUMNS = {{ columns }}u;
const DEPTH = {{ depth }}u;  // The numbers of a row in one slice of `dot_rows`.
const VALUE_DEPTH = {{ value_depth }}u;  // The rows in one slice of `add_weighted`.
const THREADS_X = {{ threads_x }}u;
const THREADS_Y = {{ threads_y }}u;
const THREADS = THREADS_X * THREADS_Y;
const SLICE_QUADS = DEPTH / 4u;
const ROW_QUADS = THREADS_X * {{ sum_quads }}u;  // Enough for the widest row.

// One thread's blocks. Every index into them is a constant, so they live in registers.
alias Scores = array<array<vec4f, {{ score_quads }}>, {{ thread_rows }}>;
alias Sums = array<array<vec4f, {{ sum_quads }}>, {{ thread_rows }}>;

// The padding spreads neighbouring threads' stores over the banks.
var<workgroup> tile_left: array<array<vec4f, ROWS + 8u / SLICE_QUADS>, SLICE_QUADS>;
var<workgroup> tile_right: array<array<vec4f, COLUMNS + 8u / SLICE_QUADS>, SLICE_QUADS>;
var<workgroup> tile_values: array<array<vec4f, ROW_QUADS>, VALUE_DEPTH>;
var<workgroup> weights: array<array<vec4f, ROWS + 2u>, COLUMNS / 4u>;

// A thread's place in the table. Each four neighbours make a square, so that they read only two
// quads of either operand, which NVIDIA's workgroup memory serves in half the time.
fn place_of(index: u32) -> vec2u {
    let square = index / 4u;
    return vec2u(square % (THREADS_X / 2u), square / (THREADS_X / 2u) % (THREADS_Y / 2u)) * 2u + vec2u(index % 2u, index / 2u % 2u);
}

// A thread's ith row and jth quad. They are spread out so that neighbours read different banks.
fn row_at(place: vec2u, i: u32) -> u32 { return place.y + i * THREADS_Y; }
fn quad_at(place: vec2u, j: u32) -> u32 { return place.x + j * THREADS_X; }
fn columns_at(place: vec2u, j: u32) -> vec4u { return quad_at(place, j) * 4u + vec4u(0, 1, 2, 3); }

// The rows of a head from token `start` on.
struct Block { head: Head, start: u32 }

// Callers give `matrix` as a constant, so only its line is kept.
fn load(matrix: Matrix, block: Block, token: u32, quad: u32) -> vec4f {
    let row = row_of(block.head, block.start + token);
#for name, _ in inputs
    if (matrix.id == {{ name | upper }}.id) { return load_{{ name }}(row, quad); }
#endfor
    return vec4f(0.0);
}

// The nth quad that a thread fetches of a tile, as (quad, token). Neighbours follow global memory.
// Where a tile has too few to go round, `has_slot` tells which threads get one.
fn slot(index: u32, n: u32, quads: u32) -> vec2u {
    return vec2u((index + n * THREADS) % quads, (index + n * THREADS) / quads);
}
fn has_slot(index: u32, n: u32, total: u32) -> bool {
    return (n + 1u) * THREADS <= total || index + n * THREADS < total;
}

struct Slices { left: array<vec4f, {{ left_fetches }}>, right: array<vec4f, {{ right_fetches }}> }

// tile_right has every fourth token side by side, since a thread reads four in a row.
fn fetch_slices(a: Matrix, own: Block, b: Matrix, other: Block, first_quad: u32, index: u32) -> Slices {
    var slices = Slices();
#for n in range(left_fetches)
    if (has_slot(index, {{ n }}, ROWS * SLICE_QUADS)) {
        let at = slot(index, {{ n }}, SLICE_QUADS);
        slices.left[{{ n }}] = load(a, own, at.y, first_quad + at.x);
    }
#endfor
#for n in range(right_fetches)
    if (has_slot(index, {{ n }}, COLUMNS * SLICE_QUADS)) {
        let at = slot(index, {{ n }}, SLICE_QUADS);
        let token = at.y % (COLUMNS / 4u) * 4u + at.y / (COLUMNS / 4u);
        slices.right[{{ n }}] = load(b, other, token, first_quad + at.x);
    }
#endfor
    return slices;
}

fn publish_slices(slices: Slices, index: u32) {
#for n in range(left_fetches)
    if (has_slot(index, {{ n }}, ROWS * SLICE_QUADS)) {
        let at = slot(index, {{ n }}, SLICE_QUADS);
        tile_left[at.x][at.y] = slices.left[{{ n }}];
    }
#endfor
#for n in range(right_fetches)
    if (has_slot(index, {{ n }}, COLUMNS * SLICE_QUADS)) {
        let at = slot(index, {{ n }}, SLICE_QUADS);
        tile_right[at.x][at.y] = slices.right[{{ n }}];
    }
#endfor
}

// sums + m * x, as 16 multiply-adds.
fn add_product(sums: vec4f, m: mat4x4f, x: vec4f) -> vec4f {
    let half = fma(vec4f(x.y), m[1], fma(vec4f(x.x), m[0], sums));
    return fma(vec4f(x.w), m[3], fma(vec4f(x.z), m[2], half));
}

// Each row of `a` that the workgroup owns, dotted with each row of `b` in the other block.
fn dot_rows(a: Matrix, own: Block, b: Matrix, other: Block, index: u32) -> Scores {
    let place = place_of(index);
    var dots: Scores;
    var slices = fetch_slices(a, own, b, other, 0u, index);
    for (var next = SLICE_QUADS; next < a.quads + SLICE_QUADS; next += SLICE_QUADS) {
        publish_slices(slices, index);
        workgroupBarrier();
        slices = fetch_slices(a, own, b, other, next, index);  // After the last, it loads nothing.
#for d in range(depth // 4)
    #for j in range(score_quads)
        let right{{ d }}_{{ j }} = transpose(mat4x4f(
        #for token in range(4)
            tile_right[{{ d }}][quad_at(place, {{ j }}) + {{ token }}u * COLUMNS / 4u],
        #endfor
        ));
    #endfor
    #for i in range(thread_rows)
        let left{{ d }}_{{ i }} = tile_left[{{ d }}][row_at(place, {{ i }})];
        #for j in range(score_quads)
        dots[{{ i }}][{{ j }}] = add_product(dots[{{ i }}][{{ j }}], right{{ d }}_{{ j }}, left{{ d }}_{{ i }});
        #endfor
    #endfor
#endfor
        workgroupBarrier();
    }
    return dots;
}

struct Values { quads: array<vec4f, {{ value_fetches }}> }

fn fetch_values(b: Matrix, other: Block, first_token: u32, index: u32) -> Values {
    var values = Values();
#for n in range(value_fetches)
    if (has_slot(index, {{ n }}, VALUE_DEPTH * ROW_QUADS)) {
        let at = slot(index, {{ n }}, ROW_QUADS);
        values.quads[{{ n }}] = load(b, other, first_token + at.y, at.x);
    }
#endfor
    return values;
}

fn publish_values(values: Values, index: u32) {
#for n in range(value_fetches)
    if (has_slot(index, {{ n }}, VALUE_DEPTH * ROW_QUADS)) {
        let at = slot(index, {{ n }}, ROW_QUADS);
        tile_values[at.y][at.x] = values.quads[{{ n }}];
    }
#endfor
}

// Adds the rows of `b` in the other block to each of the sums, in the proportions in `weights`.
// Its first barrier is also the one that lets every thread see the weights.
fn add_weighted(sums: ptr<function, Sums>, b: Matrix, other: Block, index: u32) {
    let place = place_of(index);
    var values = fetch_values(b, other, 0u, index);
    for (var token = 0u; token < COLUMNS; token += VALUE_DEPTH) {
        publish_values(values, index);
        workgroupBarrier();
        if (token + VALUE_DEPTH < COLUMNS) { values = fetch_values(b, other, token + VALUE_DEPTH, index); }
#for d in range(value_depth // 4)
    #for j in range(sum_quads)
        let rows{{ d }}_{{ j }} = mat4x4f(
        #for token in range(4)
            tile_values[{{ 4 * d + token }}][quad_at(place, {{ j }})],
        #endfor
        );
    #endfor
    #for i in range(thread_rows)
        let weight{{ d }}_{{ i }} = weights[token / 4u + {{ d }}u][row_at(place, {{ i }})];
        #for j in range(sum_quads)
        (*sums)[{{ i }}][{{ j }}] = add_product((*sums)[{{ i }}][{{ j }}], rows{{ d }}_{{ j }}, weight{{ d }}_{{ i }});
        #endfor
    #endfor
#endfor
        workgroupBarrier();
    }
}
