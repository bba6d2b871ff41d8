// The steps of a product with two pairs of tiles, tile_a[stage] and tile_b[stage].
#do require(depth > 1, "The pipelined kernel works one k ahead, so its depth must be at least 2.")
#include "matmul/tiles4.wgsl"

// Puts what this thread fetched into one pair of tiles. The branch makes the stage a constant,
// because Direct3D's compiler loses stores to a workgroup array that have three variable indices.
fn publish(fetched: Fetched, index: u32, stage: u32) {
    if (stage == 0u) { fill_tiles(fetched, index, 0u); } else { fill_tiles(fetched, index, 1u); }
}

fn fill_tiles(fetched: Fetched, index: u32, stage: u32) {
#for n in range(a_fetches)
    let a{{ n }} = a_slot(index, {{ n }});
    if (has_slot(index, {{ n }}, A_WIDTH)) { tile_a[stage][a{{ n }}.y][a{{ n }}.x] = fetched.a[{{ n }}]; }
#endfor
#for n in range(b_fetches)
    let b{{ n }} = b_slot(index, {{ n }});
    if (has_slot(index, {{ n }}, B_WIDTH)) { tile_b[stage][b{{ n }}.y][b{{ n }}.x] = fetched.b[{{ n }}]; }
#endfor
}

// One thread's values of A and of B for one k.
struct Factors { a: array<vec4f, {{ thread_m // 4 }}>, b: array<vec4f, {{ thread_n // 4 }}> }

fn read_factors(stage: u32, k: u32, place: vec2u) -> Factors {
    var factors = Factors();
#for i in range(thread_m // 4)
    factors.a[{{ i }}] = tile_a[stage][k][place.y + {{ i }}u * THREADS_Y];
#endfor
#for j in range(thread_n // 4)
    factors.b[{{ j }}] = tile_b[stage][k][place.x + {{ j }}u * THREADS_X];
#endfor
    return factors;
}

// Adds their outer product. It zigzags, so each row starts on the value of B that the last ended on.
fn multiply(factors: Factors, sums: ptr<function, Sums>) {
#for i in range(thread_m)
    #for j in range(thread_n // 4) | sort(reverse=i is even)
    (*sums)[{{ i }}][{{ j }}] = fma(vec4f(factors.a[{{ i // 4 }}][{{ i % 4 }}]), factors.b[{{ j }}], (*sums)[{{ i }}][{{ j }}]);
    #endfor
#endfor
}
