// What the two reduction kernels share. They read vectors: of four values where the shape allows,
// and otherwise of one.
const OP = {{ op | upper }};
const MEAN = {{ mean }};  // Whether to divide the result by p.divisor.
alias Result = {{ result }};

#if vector_size == 4
alias Stored = vec4<scalar>;
alias Vector = vec4<Total>;
alias Results = vec4<Result>;
fn combine_vectors(a: Vector, b: Vector) -> Vector {
    return Vector(combine(OP, a.x, b.x), combine(OP, a.y, b.y), combine(OP, a.z, b.z), combine(OP, a.w, b.w));
}
fn first_of(v: Vector) -> Total { return v.x; }
fn total_of(v: Vector) -> Total { return combine(OP, combine(OP, v.x, v.y), combine(OP, v.z, v.w)); }
#else
alias Stored = scalar;
alias Vector = Total;
alias Results = Result;
fn combine_vectors(a: Vector, b: Vector) -> Vector { return combine(OP, a, b); }
fn first_of(v: Vector) -> Total { return v; }
fn total_of(v: Vector) -> Total { return v; }
#endif

@group(0) @binding(0) var<storage, read> x: array<Stored>;
@group(0) @binding(3) var<uniform> p: Params;
