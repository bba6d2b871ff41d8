// The microbenchmarks behind a card. Each entry point uses one part of the GPU and little else.
// Launched with many threads it shows that part's rate, and with one warp its latency.
// Every loop body is written out {{ unroll }} times, so that the loop itself costs next to nothing.
struct Params { turns: u32, mask: u32, stride: u32 }

@group(0) @binding(0) var<storage, read> x: array<u32>;
@group(0) @binding(1) var<storage, read_write> y: array<u32>;
@group(0) @binding(2) var<storage, read_write> counts: array<atomic<u32>>;
@group(0) @binding(3) var<uniform> p: Params;

var<workgroup> tile: array<u32, {{ words }}>;
var<workgroup> bins: array<atomic<u32>, 32>;

// A result must be able to reach memory, or the compiler removes the work behind it.
fn keep(value: u32) {
    if (value == 0x12345677u) { y[0] = value; }
}

fn scramble(i: u32) -> u32 {
    let mixed = (i ^ (i >> 15u)) * 2654435761u;
    return ((mixed ^ (mixed >> 13u)) * 2246822519u) >> 4u;
}

// Each thread runs `step` on a value of its own, and each step needs the result of the last.
@compute @workgroup_size({{ threads }})
fn chain(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) t: u32) {
    var i = id.x;
    var f = f32(id.x);
    var sum = 0u;
    #if "tile" in step
    for (var j = t; j < {{ words }}u; j += {{ threads }}u) { tile[j] = j; }
    workgroupBarrier();
    #endif
    for (var turn = 0u; turn < p.turns; turn++) {
        #for copy in range(unroll)
        { const copy = {{ copy }}u; {{ step }} }
        #endfor
    }
    keep(i + sum + bitcast<u32>(f));
}

@compute @workgroup_size({{ threads }})
fn nothing() {
    keep(p.turns);
}

// counts[0] is how many workgroups are running now, and counts[1] the most that there have been.
@compute @workgroup_size({{ threads }})
fn census(@builtin(local_invocation_index) t: u32) {
    if (t == 0u) {
        atomicMax(&counts[1], atomicAdd(&counts[0], 1u) + 1u);
        var i = 0u;
        for (var turn = 0u; turn < p.turns; turn++) { i = x[i]; }
        tile[i % {{ words }}u] = i;
        keep(tile[p.mask]);
        atomicSub(&counts[0], 1u);
    }
    workgroupBarrier();
}
