/// Repair: it worked on fresh buffers
///
/// Maxout cuts `x` into `n` runs of `pieces` values, and keeps the largest of each. So a run's
/// gradient `dy` goes to its winner in `dx`, and the rest of the run gets 0. Of equal values, the
/// first wins. This kernel seemed right in the little library, where every output is a new buffer
/// and no two values happened to be equal. Make it right anywhere, still with a thread to each run.
///
/// Hint: A new buffer holds zeros. One from a pool holds whatever its last owner left there.
/// Hint: If two values tie and both get `dy`, the gradient is counted twice. Remember where the
/// largest value was, and not only what it was.
struct Params { n: u32, pieces: u32 }
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read> dy: array<f32>;
@group(0) @binding(2) var<storage, read_write> dx: array<f32>;
@group(0) @binding(3) var<uniform> p: Params;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if (id.x >= p.n) { return; }
    let first = id.x * p.pieces;
    var best = x[first];
#if solution
    var winner = 0u;
    for (var j = 1u; j < p.pieces; j++) {
        let value = x[first + j];
        if (value > best) {
            best = value;
            winner = j;
        }
    }
    let grad = dy[id.x];
    for (var j = 0u; j < p.pieces; j++) { dx[first + j] = select(0.0, grad, j == winner); }
#else
    for (var j = 1u; j < p.pieces; j++) { best = max(best, x[first + j]); }
    for (var j = 0u; j < p.pieces; j++) {
        if (x[first + j] == best) { dx[first + j] = dy[id.x]; }
    }
#endif
}
