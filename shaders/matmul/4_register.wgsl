// Rung 4. One thread computes a block of C in its registers, not one element. Reading
// thread_m values of A and thread_n of B from workgroup memory now buys thread_m × thread_n
// multiply-adds. The template writes the loops out: registers cannot be indexed by a variable.
#include "matmul/operands.wgsl"

#set threads_x, threads_y = tile_n // thread_n, tile_m // thread_m
const THREADS = {{ threads_x * threads_y }}u;
const TILE_M = {{ tile_m }}u;
const TILE_N = {{ tile_n }}u;
const DEPTH = {{ depth }}u;

var<workgroup> tile_a: array<array<f32, TILE_M + {{ padding }}u>, DEPTH>;
var<workgroup> tile_b: array<array<f32, TILE_N + {{ padding }}u>, DEPTH>;

@compute @workgroup_size({{ threads_x }}, {{ threads_y }})
fn main(
    @builtin(workgroup_id) group: vec3u,
    @builtin(local_invocation_id) thread: vec3u,
    @builtin(local_invocation_index) index: u32,
) {
    let top = group.y * TILE_M;
    let left = group.x * TILE_N;
#for i in range(thread_m)
    {% for j in range(thread_n) %}var c{{ i }}_{{ j }} = 0.0; {% endfor %}
#endfor

    let length = p.k;  // Read once, or Direct3D's compiler may doubt that all threads agree on it.
    for (var start = 0u; start < length; start += DEPTH) {
        // The tiles hold more values than there are threads, so each thread fetches several.
        for (var i = index; i < TILE_M * DEPTH; i += THREADS) {
            let row = {{ "i % TILE_M" if transpose_a else "i / DEPTH" }};
            let k = {{ "i / TILE_M" if transpose_a else "i % DEPTH" }};
            tile_a[k][row] = load_a(group.z, top + row, start + k);
        }
        for (var i = index; i < TILE_N * DEPTH; i += THREADS) {
            let column = {{ "i / DEPTH" if transpose_b else "i % TILE_N" }};
            let k = {{ "i % DEPTH" if transpose_b else "i / TILE_N" }};
            tile_b[k][column] = load_b(group.z, start + k, left + column);
        }
        workgroupBarrier();

        for (var k = 0u; k < DEPTH; k++) {
            // A thread's rows and columns are spread out, so neighbours read different banks.
        #for j in range(thread_n)
            let b{{ j }} = tile_b[k][thread.x + {{ j * threads_x }}u];
        #endfor
        #for i in range(thread_m)
            let a{{ i }} = tile_a[k][thread.y + {{ i * threads_y }}u];
            {% for j in range(thread_n) %}c{{ i }}_{{ j }} += a{{ i }} * b{{ j }}; {% endfor %}
        #endfor
        }
        workgroupBarrier();
    }

#for i in range(thread_m)
    #for j in range(thread_n)
    store_c(group.z, top + thread.y + {{ i * threads_y }}u, left + thread.x + {{ j * threads_x }}u, c{{ i }}_{{ j }});
    #endfor
#endfor
}
