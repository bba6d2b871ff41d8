/// Speed up: the serial part
///
/// This simulation has two launches. `deal` gives each of `n` walkers a seed, which is the one
/// before times `p.factor`, and `walk` then moves them all at once. Products of `u32`s wrap round,
/// which is what makes the seeds look random. `deal` does little of the work, but on one thread, so
/// it is nearly all of the span. Make the same seeds with a span that hardly grows with `n`.
///
/// Hint: `seeds[i]` is `p.first` times `p.factor` to the power `i`, so no thread needs another's
/// seed. But a loop of `i` products has as long a span as before, and `pow` is only for floats.
/// Hint: Squaring again and again gives the powers 1, 2, 4, 8 and so on. The power 13 is the product
/// of the powers 1, 4 and 8: one for each bit that is set in 13.
struct Params { n: u32, first: u32, factor: u32 }
@group(0) @binding(0) var<storage, read_write> seeds: array<u32>;
@group(0) @binding(1) var<storage, read_write> places: array<i32>;
@group(0) @binding(2) var<uniform> p: Params;

@compute @workgroup_size(64)
fn deal(@builtin(global_invocation_id) id: vec3u) {
#if solution
    if (id.x >= p.n) { return; }
    var seed = p.first;
    var power = p.factor;
    for (var bits = id.x; bits > 0u; bits /= 2u) {
        if (bits % 2u == 1u) { seed *= power; }
        power *= power;
    }
    seeds[id.x] = seed;
#else
    if (id.x != 0u) { return; }
    var seed = p.first;
    for (var i = 0u; i < p.n; i++) {
        seeds[i] = seed;
        seed *= p.factor;
    }
#endif
}

@compute @workgroup_size(64)
fn walk(@builtin(global_invocation_id) id: vec3u) {
    if (id.x >= p.n) { return; }
    var state = seeds[id.x];
    var place = 0;
    for (var step = 0u; step < 16u; step++) {
        state = state * 1664525u + 1013904223u;
        place += select(-1, 1, state >= 0x80000000u);
    }
    places[id.x] = place;
}
