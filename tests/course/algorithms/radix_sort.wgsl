/// Radix sort
///
/// Sort the 8-bit `keys`, and carry the `values` along. Equal keys keep their order. Each round
/// splits them by one bit, the lowest first: `count` notes the zeros of each block of 256,
/// `scatter` moves each pair to its place in `moved`, and `copy_back` makes ready for the next.
///
/// Hint: A key with a 0 goes after the zeros before it. A key with a 1 goes after all the zeros.
struct Params { n: u32, round: u32 }
@group(0) @binding(0) var<storage, read_write> keys: array<u32>;
@group(0) @binding(1) var<storage, read_write> values: array<u32>;
@group(0) @binding(2) var<storage, read_write> moved: array<vec2u>;
@group(0) @binding(3) var<storage, read_write> zeros: array<u32>;
@group(0) @binding(4) var<uniform> p: Params;

const WG = 256u;
var<workgroup> chunk: array<u32, WG>;

// The sum of the values of the threads before this one, and of all of them.
fn workgroup_scan(t: u32, value: u32) -> vec2u {
    chunk[t] = value;
    for (var gap = 1u; gap < WG; gap *= 2u) {
        workgroupBarrier();
        let sum = chunk[t] + select(0u, chunk[max(t, gap) - gap], t >= gap);
        workgroupBarrier();
        chunk[t] = sum;
    }
    let before = chunk[t] - value;
    return vec2u(before, workgroupUniformLoad(&chunk[WG - 1u]));
}

fn is_zero(i: u32) -> u32 {
    return u32(i < p.n && ((keys[i] >> p.round) & 1u) == 0u);
}

@compute @workgroup_size(WG)
fn count(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) t: u32) {
#if solution
    let found = workgroup_scan(t, is_zero(id.x)).y;
    if (t == 0u) { zeros[id.x / WG] = found; }
#endif
}

@compute @workgroup_size(WG)
fn scatter(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) t: u32) {
#if solution
    var earlier = 0u;
    var everywhere = 0u;
    for (var block = t; block * WG < p.n; block += WG) {
        everywhere += zeros[block];
        if (block < id.x / WG) { earlier += zeros[block]; }
    }
    let all_zeros = workgroup_scan(t, everywhere).y;
    let zero = is_zero(id.x);
    let zeros_before = workgroup_scan(t, earlier).y + workgroup_scan(t, zero).x;
    let place = select(all_zeros + id.x - zeros_before, zeros_before, zero == 1u);
    if (id.x < p.n) { moved[place] = vec2u(keys[id.x], values[id.x]); }
#endif
}

@compute @workgroup_size(WG)
fn copy_back(@builtin(global_invocation_id) id: vec3u) {
    if (id.x >= p.n) { return; }
    let pair = moved[id.x];
    keys[id.x] = pair.x;
    values[id.x] = pair.y;
}
