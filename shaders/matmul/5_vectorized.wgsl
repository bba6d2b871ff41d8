// Rung 5. As rung 4, but everything moves as vec4s and the loop over k is written out too. A
// quarter as many loads and no loop counters leave almost nothing but multiply-adds to run.
#include "matmul/operands4.wgsl"
#include "matmul/tiles4.wgsl"

var<workgroup> tile_a: array<array<vec4f, A_WIDTH + PADDING>, DEPTH>;
var<workgroup> tile_b: array<array<vec4f, B_WIDTH + PADDING>, DEPTH>;

// Puts what this thread fetched into the tiles.
fn publish(fetched: Fetched, index: u32) {
#for n in range(a_fetches)
    let a{{ n }} = a_slot(index, {{ n }});
    if (has_slot(index, {{ n }}, A_WIDTH)) { tile_a[a{{ n }}.y][a{{ n }}.x] = fetched.a[{{ n }}]; }
#endfor
#for n in range(b_fetches)
    let b{{ n }} = b_slot(index, {{ n }});
    if (has_slot(index, {{ n }}, B_WIDTH)) { tile_b[b{{ n }}.y][b{{ n }}.x] = fetched.b[{{ n }}]; }
#endfor
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) index: u32) {
    let work = work_of(group);
    let place = place_of(index);

    var sums = Sums();
    for (var start = work.first_k; start < work.end_k; start += DEPTH) {
        publish(fetch(work, index, start), index);
        workgroupBarrier();
#for k in range(depth)
    #for j in range(thread_n // 4)
        let b{{ k }}_{{ j }} = tile_b[{{ k }}][place.x + {{ j }}u * THREADS_X];
    #endfor
    #for i in range(thread_m // 4)
        let a{{ k }}_{{ i }} = tile_a[{{ k }}][place.y + {{ i }}u * THREADS_Y];
    #endfor
        // The order zigzags, so that each row starts on the value of B that the last one ended on.
    #for i in range(thread_m)
        #for j in range(thread_n // 4) | sort(reverse=i is even)
        sums[{{ i }}][{{ j }}] = fma(vec4f(a{{ k }}_{{ i // 4 }}[{{ i % 4 }}]), b{{ k }}_{{ j }}, sums[{{ i }}][{{ j }}]);
        #endfor
    #endfor
#endfor
        workgroupBarrier();
    }
    store(group.z, work, place, sums);
}
