// What the two backward kernels share. With y the forward pass's output, the gradient of softmax
// is y * (grad - sum(grad * y)), and that of log_softmax is grad - exp(y) * sum(grad).
#include "common/team.wgsl"
#include "common/vectors.wgsl"

const LOGARITHM = {{ logarithm }};

struct Params { rows: u32, vectors: u32 }

@group(0) @binding(0) var<storage, read> grad_out: array<Stored>;
@group(0) @binding(1) var<storage, read> out: array<Stored>;
@group(0) @binding(2) var<storage, read_write> grad_x: array<Stored>;
@group(0) @binding(3) var<uniform> p: Params;

struct Item { grad: Stored, y: Stored }

fn load(row: u32, i: u32) -> Item { return Item(grad_out[row * p.vectors + i], out[row * p.vectors + i]); }

// What one item adds to its row's sum.
fn term(value: Item) -> f32 {
    let grad = Vector(value.grad);
    return sum_of(select(grad * Vector(value.y), grad, LOGARITHM));
}

fn store(row: u32, i: u32, value: Item, sum: f32) {
    let grad = Vector(value.grad);
    let y = Vector(value.y);
    grad_x[row * p.vectors + i] = Stored(select(y * (grad - sum), grad - exp(y) * sum, LOGARITHM));
}
