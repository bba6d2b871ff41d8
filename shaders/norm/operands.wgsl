// What the two forward kernels share: their buffers, and how to reach vector `i` of a row.
#include "common/team.wgsl"
#include "common/vectors.wgsl"

const CENTERED = {{ centered }};  // LayerNorm subtracts the row's mean. RMSNorm takes it to be 0.

struct Params { rows: u32, vectors: u32, eps: f32 }

@group(0) @binding(0) var<storage, read> x: array<Stored>;
@group(0) @binding(1) var<storage, read> weight: array<Stored>;
@group(0) @binding(2) var<storage, read_write> out: array<Stored>;
@group(0) @binding(3) var<storage, read_write> statistics: array<vec2f>;  // Mean, 1 / deviation.
@group(0) @binding(4) var<uniform> p: Params;

#if has_residual
@group(0) @binding(5) var<storage, read> residual: array<Stored>;
@group(0) @binding(6) var<storage, read_write> pre_norm: array<Stored>;
fn load(row: u32, i: u32) -> Vector { return Vector(x[row * p.vectors + i] + residual[row * p.vectors + i]); }
fn store_pre_norm(row: u32, i: u32, value: Vector) { pre_norm[row * p.vectors + i] = Stored(value); }
#else
fn load(row: u32, i: u32) -> Vector { return Vector(x[row * p.vectors + i]); }
fn store_pre_norm(row: u32, i: u32, value: Vector) {}
#endif

#if has_bias
@group(0) @binding(7) var<storage, read> bias: array<Stored>;
fn add_bias(i: u32, value: Vector) -> Vector { return value + Vector(bias[i]); }
#else
fn add_bias(i: u32, value: Vector) -> Vector { return value; }
#endif

fn store(row: u32, i: u32, normal: Vector) {
    out[row * p.vectors + i] = Stored(add_bias(i, normal * Vector(weight[i])));
}

// The mean is summed as distances from the row's first value, its *pivot*. Those keep their
// digits when all the values are large. An idle team is given the last row's.
fn pivot_of(row: u32) -> f32 { return first_of(load(min(row, p.rows - 1u), 0u)); }

fn sum_of_squares(v: Vector) -> f32 { return sum_of(v * v); }
