// The gradient of the queries. As in forward.wgsl, a workgroup takes a block of them through the
// keys, and it computes their shares again instead of having stored them:
//     shares      = exp(scale * q kᵀ - log_total)
//     grad_scores = shares * (grad_out vᵀ - mean)      with the mean from backward_rows.wgsl
//     grad_q      = scale * grad_scores k
#set inputs = [("q", width), ("k", width), ("v", value_width), ("grad_out", value_width)]
#set outputs = [("grad_q", width)]
#include "attention/operands.wgsl"
#include "attention/tiles.wgsl"
@group(0) @binding(7) var<storage, read> statistics: array<vec2f>;  // (log_total, mean)

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) grid: vec3u,
    @builtin(local_invocation_index) index: u32,
) {
    let job = job_number(group, grid);
    let head = job % (p.batch * p.heads);
    let from_end = job / (p.batch * p.heads);
    let blocks = (p.queries + ROWS - 1u) / ROWS;
    if (from_end >= blocks) { return; }
    let queries = Block(query_head(head), (blocks - 1u - from_end) * ROWS);
    var keys = Block(key_head(head / p.sharing), 0u);
    let count = keys.head.tokens;
    let seen_by_any = end_of_view(queries.start + ROWS - 1u, count);
    let place = place_of(index);

    var sums: Sums;
    for (; keys.start < seen_by_any; keys.start += COLUMNS) {
        // The shares wait in workgroup memory, which leaves their registers to the next product.
        let scores = dot_rows(Q, queries, K, keys, index);
#for i in range(thread_rows)
        {
            let query = queries.start + row_at(place, {{ i }});
            let log_total = statistics[row_of(queries.head, query)].x;
    #for j in range(thread_columns // 4)
            let seen{{ j }} = keys.start + columns_at(place, {{ j }}) < vec4u(end_of_view(query, count));
            let exponents{{ j }} = select(vec4f(HIDDEN), scores[{{ i }}][{{ j }}] * (p.scale * LOG2_E) - log_total, seen{{ j }});
            weights[quad_at(place, {{ j }})][row_at(place, {{ i }})] = exp2(exponents{{ j }});
    #endfor
        }
#endfor

        let grad_shares = dot_rows(GRAD_OUT, queries, V, keys, index);
#for i in range(thread_rows)
        let mean{{ i }} = statistics[row_of(queries.head, queries.start + row_at(place, {{ i }}))].y;
    #for j in range(thread_columns // 4)
        weights[quad_at(place, {{ j }})][row_at(place, {{ i }})] *= grad_shares[{{ i }}][{{ j }}] - mean{{ i }};
    #endfor
#endfor
        add_weighted(&sums, K, keys, index);
    }

#for i in range(thread_rows)
    if (queries.start + row_at(place, {{ i }}) < p.queries) {
        let row = row_of(queries.head, queries.start + row_at(place, {{ i }}));
    #for j in range(sum_quads)
        store_grad_q(row, quad_at(place, {{ j }}), sums[{{ i }}][{{ j }}] * p.scale);
    #endfor
    }
#endfor
}
