// What the two backward kernels share. With n the normalised row and g = grad_out * weight,
//     grad_x = (g - n * mean(g * n) - mean(g)) / deviation,  without mean(g) for RMSNorm.
// The weight's gradient sums grad_out * n over all rows, and the bias's sums grad_out. One team
// takes several rows and writes one row of partial sums, which reduce/columns.wgsl then adds in a
// fixed order. That needs no atomics, so every run gives the same bits.
#include "common/team.wgsl"
#include "common/vectors.wgsl"

const CENTERED = {{ centered }};

struct Params { rows: u32, vectors: u32, teams: u32, rows_per_team: u32 }

@group(0) @binding(0) var<storage, read> grad_out: array<Stored>;
@group(0) @binding(1) var<storage, read> pre_norm: array<Stored>;
@group(0) @binding(2) var<storage, read> weight: array<Stored>;
@group(0) @binding(3) var<storage, read> statistics: array<vec2f>;
@group(0) @binding(4) var<storage, read_write> grad_x: array<Stored>;
@group(0) @binding(5) var<storage, read_write> weight_partials: array<Vector>;
@group(0) @binding(6) var<uniform> p: Params;

#if has_bias
@group(0) @binding(7) var<storage, read_write> bias_partials: array<Vector>;
fn load_bias_partial(at: u32) -> Vector { return bias_partials[at]; }
fn store_bias_partial(at: u32, sum: Vector) { bias_partials[at] = sum; }
#else
fn load_bias_partial(at: u32) -> Vector { return Vector(0.0); }
fn store_bias_partial(at: u32, sum: Vector) {}
#endif

// With a residual, pre_norm is an output too, and its gradient *bypasses* the norm on its way to x.
#if has_grad_pre_norm
@group(0) @binding(8) var<storage, read> grad_pre_norm: array<Stored>;
fn load_bypass(at: u32) -> Stored { return grad_pre_norm[at]; }
#else
fn load_bypass(at: u32) -> Stored { return Stored(0.0); }
#endif
// As measured, LayerNorm is faster if that load joins its others, and RMSNorm if it comes last.
const EARLY_BYPASS = CENTERED;

struct Row { start: u32, mean: f32, scale: f32 }
struct Item { grad: Vector, normal: Vector, bypass: Stored }
struct Partial { weight: Vector, bias: Vector }

fn load_row(number: u32) -> Row {
    let saved = statistics[min(number, p.rows - 1u)];  // An idle team is given the last row's.
    return Row(number * p.vectors, saved.x, saved.y);
}

fn load(row: Row, i: u32) -> Item {
    let normal = (Vector(pre_norm[row.start + i]) - row.mean) * row.scale;
    var bypass = Stored(0.0);
    if (EARLY_BYPASS) { bypass = load_bypass(row.start + i); }
    return Item(Vector(grad_out[row.start + i]), normal, bypass);
}

// What one item adds to the row's sums of g * n and of g.
fn terms(i: u32, value: Item) -> vec2f {
    let g = value.grad * Vector(weight[i]);
    return vec2f(sum_of(g * value.normal), select(0.0, sum_of(g), CENTERED));
}

// Stores one item of grad_x, given the means of `terms`, and adds to its column's partial sums.
fn finish(row: Row, i: u32, value: Item, means: vec2f, sums: Partial) -> Partial {
    let g = value.grad * Vector(weight[i]);
    let through_norm = (g - value.normal * means.x - means.y) * row.scale;
    var bypass = value.bypass;
    if (!EARLY_BYPASS) { bypass = load_bypass(row.start + i); }
    grad_x[row.start + i] = Stored(through_norm + Vector(bypass));
    return Partial(sums.weight + value.grad * value.normal, sums.bias + value.grad);
}

fn load_partial(team: u32, i: u32) -> Partial {
    return Partial(weight_partials[team * p.vectors + i], load_bias_partial(team * p.vectors + i));
}

fn store_partial(team: u32, i: u32, sums: Partial) {
    weight_partials[team * p.vectors + i] = sums.weight;
    store_bias_partial(team * p.vectors + i, sums.bias);
}
