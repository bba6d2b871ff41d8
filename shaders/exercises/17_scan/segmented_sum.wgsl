/// Repair: sums that leak
///
/// This kernel should write a running sum along each row of `x` that starts afresh wherever `heads`
/// is 1. With `x` = 1, 2, 3, 4 and `heads` = 0, 0, 1, 0, that is 1, 3, 3, 7. Each row has one
/// workgroup. Sums leak from one segment into the next in two ways, one of which only long rows show.
/// Mend both. Keep the coalesced loads, one for each element of each input, and let no one thread
/// add up the others' elements in turn.
///
/// Hint: A `Run` describes a stretch of the row. If a head lies in either of two stretches, does one
/// lie in the two together?
/// Hint: The carry describes all the earlier chunks, so it is a `Run` like any other. It must not
/// reach past a head.
struct Params { rows: u32, cols: u32 }
@group(0) @binding(0) var<storage, read> x: array<u32>;
@group(0) @binding(1) var<storage, read> heads: array<u32>;
@group(0) @binding(2) var<storage, read_write> y: array<u32>;
@group(0) @binding(3) var<uniform> p: Params;

// A stretch of a row: its sum since its last head, and 1 if it has a head at all.
struct Run { sum: u32, has_head: u32 }

fn join(left: Run, right: Run) -> Run {
    let sum = select(left.sum + right.sum, right.sum, right.has_head == 1u);
#if solution
    return Run(sum, left.has_head | right.has_head);
#else
    return Run(sum, right.has_head);
#endif
}

const WG = 128u;
var<workgroup> chunk: array<Run, WG>;

@compute @workgroup_size(WG)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) t: u32) {
    let first = group.x * p.cols;
    var carry = Run(0u, 0u);
    for (var start = 0u; start < p.cols; start += WG) {
        let col = start + t;
        var run = Run(0u, 0u);
        if (col < p.cols) { run = Run(x[first + col], heads[first + col]); }
        for (var gap = 1u; gap < WG; gap *= 2u) {
            chunk[t] = run;
            workgroupBarrier();
            if (t >= gap) { run = join(chunk[t - gap], run); }
            workgroupBarrier();
        }
#if solution
        run = join(carry, run);
#else
        run.sum += carry.sum;
#endif
        if (col < p.cols) { y[first + col] = run.sum; }
        chunk[t] = run;
        carry = workgroupUniformLoad(&chunk[WG - 1u]);
    }
}
