// A row is read in vectors: of four values where its width allows, and otherwise of one.
// Whatever type is stored, the arithmetic is in f32.
const VECTOR_SIZE = {{ vector_size }}u;
#if vector_size == 4
alias Stored = vec4<scalar>;
alias Vector = vec4f;
fn first_of(v: Vector) -> f32 { return v.x; }
fn sum_of(v: Vector) -> f32 { return (v.x + v.y) + (v.z + v.w); }
fn max_of(v: Vector) -> f32 { return max(max(v.x, v.y), max(v.z, v.w)); }
#else
alias Stored = scalar;
alias Vector = f32;
fn first_of(v: Vector) -> f32 { return v; }
fn sum_of(v: Vector) -> f32 { return v; }
fn max_of(v: Vector) -> f32 { return v; }
#endif
