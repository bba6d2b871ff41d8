// The ways to reduce two values to one. Callers give `op` as a constant, so only its line is kept.
#include "common/floats.wgsl"

const SUM = 0u;
const MAX = 1u;
const MIN = 2u;
const QUICK_MAX = 3u;  // Cheaper than MAX, but it may drop a NaN.
alias Total = {{ total }};

fn combine(op: u32, a: Total, b: Total) -> Total {
    if (op == SUM) { return a + b; }
    if (op == QUICK_MAX) { return max(a, b); }
#if total == "f32"
    return select(smaller(a, b), larger(a, b), op == MAX);
#else
    return select(min(a, b), max(a, b), op == MAX);
#endif
}
