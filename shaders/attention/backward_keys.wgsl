// The gradients of the keys and values: backward_queries.wgsl with the sides exchanged. A workgroup
// takes a block of keys through all the queries that see them, so its tables are transposed:
//     grad_v = sharesᵀ grad_out
//     grad_k = scale * grad_scoresᵀ q
// One kernel could find all three gradients from one table of shares, but its workgroups would add
// to the same rows in whatever order they ran. This way every sum has one owner, and the same bits
// on every run.
#set inputs = [("q", width), ("k", width), ("v", value_width), ("grad_out", value_width)]
#set outputs = [("grad_k", width), ("grad_v", value_width)]
#include "attention/operands.wgsl"
#include "attention/tiles.wgsl"
@group(0) @binding(8) var<storage, read> statistics: array<vec2f>;  // (log_total, mean)

// One of the two statistics, for four queries.
fn statistic(which: u32, head: Head, queries: vec4u) -> vec4f {
    return vec4f(
        statistics[row_of(head, queries.x)][which],
        statistics[row_of(head, queries.y)][which],
        statistics[row_of(head, queries.z)][which],
        statistics[row_of(head, queries.w)][which],
    );
}

// The first query that sees a key, which is past the last query if none does.
fn first_to_see(key: u32, count: u32) -> u32 {
    let first = p.causal * (p.queries - min(count - key, p.queries));
    return select(p.queries, first, key < count);
}

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) grid: vec3u,
    @builtin(local_invocation_index) index: u32,
) {
    let job = job_number(group, grid);
    let key_heads = p.batch * p.heads / p.sharing;
    let head = job % key_heads;
    let keys = Block(key_head(head), job / key_heads * ROWS);
    if (keys.start >= p.keys) { return; }
    let count = keys.head.tokens;
    let first_query = first_to_see(keys.start, count);
    let blocks = (p.queries - first_query + COLUMNS - 1u) / COLUMNS;
    let steps = blocks * p.sharing;  // Through each head of queries that shares these keys.
    let place = place_of(index);

    var key_sums: Sums;
    var value_sums: Sums;
    for (var step = 0u; step < steps; step++) {
        let queries = Block(query_head(head * p.sharing + step / blocks), first_query + step % blocks * COLUMNS);
        let scores = dot_rows(K, keys, Q, queries, index);
#for j in range(thread_columns // 4)
        let columns{{ j }} = queries.start + columns_at(place, {{ j }});
        let log_totals{{ j }} = statistic(0, queries.head, columns{{ j }});
    #for i in range(thread_rows)
        {
            let first = first_to_see(keys.start + row_at(place, {{ i }}), count);
            let seen = (columns{{ j }} >= vec4u(first)) & (columns{{ j }} < vec4u(p.queries));
            let exponents = select(vec4f(HIDDEN), scores[{{ i }}][{{ j }}] * (p.scale * LOG2_E) - log_totals{{ j }}, seen);
            weights[quad_at(place, {{ j }})][row_at(place, {{ i }})] = exp2(exponents);
        }
    #endfor
#endfor
        add_weighted(&value_sums, GRAD_OUT, queries, index);

        let grad_shares = dot_rows(V, keys, GRAD_OUT, queries, index);
#for j in range(thread_columns // 4)
        let means{{ j }} = statistic(1, queries.head, columns{{ j }});
    #for i in range(thread_rows)
        weights[quad_at(place, {{ j }})][row_at(place, {{ i }})] *= grad_shares[{{ i }}][{{ j }}] - means{{ j }};
    #endfor
#endfor
        add_weighted(&key_sums, Q, queries, index);
    }

    // Keys that are not in use get gradients too, of zero.
#for i in range(thread_rows)
    if (keys.start + row_at(place, {{ i }}) < p.keys) {
        let row = keys.head.first + (keys.start + row_at(place, {{ i }})) * keys.head.step;
    #for j in range(sum_quads)
        store_grad_k(row, quad_at(place, {{ j }}), key_sums[{{ i }}][{{ j }}] * p.scale);
        store_grad_v(row, quad_at(place, {{ j }}), value_sums[{{ i }}][{{ j }}]);
    #endfor
    }
#endfor
}
