// What the two forward kernels share: their buffers, and how to reach vector `i` of a row.
#include "common/team.wgsl"
#include "common/vectors.wgsl"

const LOGARITHM = {{ logarithm }};  // Whether this is log_softmax.
const LOWEST = -0x1.fffffep127f;  // The lowest finite f32.

struct Params { rows: u32, vectors: u32 }

@group(0) @binding(0) var<storage, read> x: array<Stored>;
@group(0) @binding(1) var<storage, read_write> out: array<Stored>;
@group(0) @binding(2) var<uniform> p: Params;

fn load(row: u32, i: u32) -> Vector { return Vector(x[row * p.vectors + i]); }

// `shifted` is a value less the row's peak, and `sum` adds up exp(shifted) over the row.
fn store(row: u32, i: u32, shifted: Vector, sum: f32) {
    out[row * p.vectors + i] = Stored(select(exp(shifted) / sum, shifted - log(sum), LOGARITHM));
}
