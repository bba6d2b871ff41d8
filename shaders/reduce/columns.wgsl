// Reduces the middle axis of (outer, length, columns). One workgroup takes ACROSS neighbouring
// columns, so that its reads are coalesced, and DOWN threads share each column.
// A very long column has several slices, whose results another launch reduces.
// With weights, this is a vector times a matrix.
#include "common/combine.wgsl"
#include "reduce/operands.wgsl"

const ACROSS = {{ across }}u;
const DOWN = {{ down }}u;

struct Params { count: u32, length: u32, columns: u32, slices: u32, slice_length: u32, divisor: f32 }

#if weighted
@group(0) @binding(1) var<storage, read> weights: array<scalar>;
fn load(top: u32, i: u32) -> Vector { return Vector(x[top + i * p.columns]) * Total(weights[i]); }
#else
fn load(top: u32, i: u32) -> Vector { return Vector(x[top + i * p.columns]); }
#endif
@group(0) @binding(2) var<storage, read_write> out: array<Results>;

var<workgroup> partial: array<array<Vector, ACROSS>, DOWN>;

@compute @workgroup_size(ACROSS, DOWN)
fn main(
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) grid: vec3u,
    @builtin(local_invocation_id) thread: vec3u,
) {
    let job = (group.y * grid.x + group.x) * ACROSS + thread.x;
    let outer = job / p.columns / p.slices;
    let top = outer * p.length * p.columns + job % p.columns;
    let start = job / p.columns % p.slices * p.slice_length;
    // A thread with no column reads nothing, but stays for the barriers.
    let end = select(0u, min(start + p.slice_length, p.length), job < p.count);

    // A sum starts from 0. A maximum or a minimum starts from a value that it would meet anyway.
    var total = Vector();
    if (OP != SUM && start < end) { total = load(top, start); }
    var i = start + thread.y;
    for (; i + 3u * DOWN < end; i += 4u * DOWN) {  // Four loads wait for memory together.
        let first = combine_vectors(load(top, i), load(top, i + DOWN));
        let second = combine_vectors(load(top, i + 2u * DOWN), load(top, i + 3u * DOWN));
        total = combine_vectors(total, combine_vectors(first, second));
    }
    for (; i < end; i += DOWN) { total = combine_vectors(total, load(top, i)); }

    // A tree: at each step the second half of the threads hand their totals to the first.
#for gap in [64, 32, 16, 8, 4, 2, 1] if gap < down
    if (thread.y / {{ gap }}u == 1u) { partial[thread.y][thread.x] = total; }
    workgroupBarrier();
    if (thread.y < {{ gap }}u) { total = combine_vectors(total, partial[thread.y + {{ gap }}u][thread.x]); }
#endfor
    if (MEAN) { total /= Total(p.divisor); }
    if (thread.y == 0u && job < p.count) { out[job] = Results(total); }
}
