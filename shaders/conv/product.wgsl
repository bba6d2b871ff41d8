// The entry point of all three convolution kernels: a pipelined matmul over their loads and stores.
// It fetches the next tiles while it multiplies the present ones, and reads one k ahead.
#include "matmul/stages.wgsl"

var<workgroup> tile_a: array<array<array<vec4f, A_WIDTH + PADDING>, DEPTH>, 2>;
var<workgroup> tile_b: array<array<array<vec4f, B_WIDTH + PADDING>, DEPTH>, 2>;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) index: u32) {
    let work = work_of(group);
    let place = place_of(index);

    var sums = Sums();
    var stage = 0u;
    publish(fetch(work, index, work.first_k), index, stage);
    workgroupBarrier();
    var factors0 = read_factors(stage, 0, place);

    for (var start = work.first_k; start < work.end_k; start += DEPTH) {
        // The last step has no next tiles. Fetching its own again costs less than a branch.
        let next = fetch(work, index, min(start + DEPTH, (work.end_k - 1u) / DEPTH * DEPTH));
#for k in range(1, depth)
        let factors{{ k }} = read_factors(stage, {{ k }}, place);
        multiply(factors{{ k - 1 }}, &sums);
#endfor
        stage = 1u - stage;
        publish(next, index, stage);
        workgroupBarrier();
        factors0 = read_factors(stage, 0, place);
        multiply(factors{{ depth - 1 }}, &sums);
    }
    store(group.z, work, place, sums);
}
