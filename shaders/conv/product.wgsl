// A pipelined matmul of matrices that are never built: a load works out which pixel it stands for.
// It fetches the next tiles while it multiplies the present ones. A matmul's batch is a group here.
#include "matmul/stages.wgsl"

struct Params { m: u32, n: u32, k: u32, slices: u32, slice_length: u32, across: u32 }
@group(0) @binding(4) var<uniform> p: Params;

// Which way each matrix runs through memory, so that neighbouring threads fetch neighbouring values.
const TRANSPOSE_A = {{ transpose_a }};
const TRANSPOSE_B = {{ transpose_b }};

// A large image has more tiles than one axis of the grid holds, so they go on in later rows.
fn corner_of(group: vec3u, tile: vec2u) -> vec2u {
    let down = (p.m + tile.y - 1u) / tile.y;
    return vec2u(group.y / down * p.across + group.x, group.y % down) * tile;
}

// The matmul moves four values at a time. Here they are four separate accesses.
fn load_a4(group: u32, row: u32, k: u32) -> vec4f {
    if (k >= p.k) { return vec4f(0.0); }
    let at = min(row + vec4u(0, 1, 2, 3), vec4u(p.m - 1u));
    return vec4f(load_a(group, at.x, k), load_a(group, at.y, k), load_a(group, at.z, k), load_a(group, at.w, k));
}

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
