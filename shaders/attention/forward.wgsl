// Attention without its table of scores. A workgroup takes a block of one head's queries through
// the keys, a block at a time, with the online softmax of lessons/attention.wgsl: each row keeps
// its largest score so far, and what it has summed shrinks whenever that grows. For backward it
// leaves one number for each query, the logarithm of the softmax's denominator.
#set inputs = [("q", width), ("k", width), ("v", value_width)]
#set outputs = [("out", value_width)]
#include "attention/operands.wgsl"
#include "attention/tiles.wgsl"
@group(0) @binding(6) var<storage, read_write> log_totals: array<f32>;

// A number for each of a thread's rows, four to a vector.
alias PerRow = array<vec4f, {{ thread_rows // 4 }}>;
var<workgroup> posted: array<array<vec4f, THREADS_Y * {{ thread_rows // 4 }}u + 2u>, THREADS_X>;

// The largest, or else the sum, of the numbers that the threads of each row have.
fn across_row(largest: bool, own: PerRow, place: vec2u) -> PerRow {
#for i in range(thread_rows // 4)
    posted[place.x][row_at(place, {{ i }})] = own[{{ i }}];
#endfor
    workgroupBarrier();
    var all: PerRow;
#for i in range(thread_rows // 4)
    all[{{ i }}] = posted[0][row_at(place, {{ i }})];
    #for x in range(1, columns // thread_columns)
    all[{{ i }}] = combine(largest, all[{{ i }}], posted[{{ x }}][row_at(place, {{ i }})]);
    #endfor
#endfor
    return all;
}

fn combine(largest: bool, a: vec4f, b: vec4f) -> vec4f { return select(a + b, max(a, b), largest); }

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) grid: vec3u,
    @builtin(local_invocation_index) index: u32,
) {
    // The last queries see the most keys, so they go first, and the quick blocks fill in the end.
    let job = job_number(group, grid);
    let head = job % (p.batch * p.heads);
    let from_end = job / (p.batch * p.heads);
    let blocks = (p.queries + ROWS - 1u) / ROWS;
    if (from_end >= blocks) { return; }
    let queries = Block(query_head(head), (blocks - 1u - from_end) * ROWS);
    var keys = Block(key_head(head / p.sharing), 0u);
    let count = keys.head.tokens;
    let seen_by_all = end_of_view(queries.start, count);
    let seen_by_any = end_of_view(queries.start + ROWS - 1u, count);
    let place = place_of(index);

    var sums: Sums;
    var totals: PerRow;  // Of this thread's own columns, until the end.
    var peaks: PerRow;
#for i in range(thread_rows // 4)
    peaks[{{ i }}] = vec4f(LOWEST);
#endfor
    for (; keys.start < seen_by_any; keys.start += COLUMNS) {
        var scores = dot_rows(Q, queries, K, keys, index);
#for i in range(thread_rows)
    #for j in range(thread_columns // 4)
        scores[{{ i }}][{{ j }}] *= p.scale * LOG2_E;
    #endfor
#endfor
        if (keys.start + COLUMNS > seen_by_all) {
#for i in range(thread_rows)
            let end{{ i }} = vec4u(end_of_view(queries.start + row_at(place, {{ i }}), count));
    #for j in range(thread_columns // 4)
            scores[{{ i }}][{{ j }}] = select(vec4f(HIDDEN), scores[{{ i }}][{{ j }}], keys.start + columns_at(place, {{ j }}) < end{{ i }});
    #endfor
#endfor
        }

        let old_peaks = peaks;
#for i in range(thread_rows)
    #for j in range(thread_columns // 4)
        peaks[{{ i // 4 }}][{{ i % 4 }}] = max(peaks[{{ i // 4 }}][{{ i % 4 }}], max_of(scores[{{ i }}][{{ j }}]));
    #endfor
#endfor
        peaks = across_row(true, peaks, place);

#for i in range(thread_rows)
        {
            let peak = peaks[{{ i // 4 }}][{{ i % 4 }}];
            let shrink = exp2(old_peaks[{{ i // 4 }}][{{ i % 4 }}] - peak);
            var total = totals[{{ i // 4 }}][{{ i % 4 }}] * shrink;
    #for j in range(thread_columns // 4)
            let shares{{ j }} = exp2(scores[{{ i }}][{{ j }}] - peak);
            weights[quad_at(place, {{ j }})][row_at(place, {{ i }})] = shares{{ j }};
            total += sum_of(shares{{ j }});
    #endfor
            totals[{{ i // 4 }}][{{ i % 4 }}] = total;
    #for j in range(sum_quads)
            sums[{{ i }}][{{ j }}] *= shrink;
    #endfor
        }
#endfor
        add_weighted(&sums, V, keys, index);
    }

    totals = across_row(false, totals, place);
#for i in range(thread_rows)
    if (queries.start + row_at(place, {{ i }}) < p.queries) {
        let row = row_of(queries.head, queries.start + row_at(place, {{ i }}));
        let total = at_least_one(totals[{{ i // 4 }}][{{ i % 4 }}]);
    #for j in range(sum_quads)
        store_out(row, quad_at(place, {{ j }}), sums[{{ i }}][{{ j }}] / total);
    #endfor
        if (place.x == 0u) { log_totals[row] = peaks[{{ i // 4 }}][{{ i % 4 }}] + log2(total); }
    }
#endfor
}
