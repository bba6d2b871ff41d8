// What the top rungs and the convolutions share: who works where, and the trips to global memory.
// A tile holds vec4s, one row of them for each k. The matrices are reached only through load_a4,
// load_b4 and store_c4, as in matmul/operands4.wgsl.
#set threads_x, threads_y = tile_n // thread_n, tile_m // thread_m
const THREADS_X = {{ threads_x }}u;
const THREADS_Y = {{ threads_y }}u;
const THREADS = THREADS_X * THREADS_Y;
const DEPTH = {{ depth }}u;
const PADDING = {{ padding }}u;
const A_WIDTH = {{ tile_m // 4 }}u;  // The vec4s in one row of a tile.
const B_WIDTH = {{ tile_n // 4 }}u;

// One thread's block of C. Every index into it is a constant, so it lives in registers.
alias Sums = array<array<vec4f, {{ thread_n // 4 }}>, {{ thread_m }}>;

// A workgroup computes one tile of C over one slice of k, which is usually all of it.
struct Work { batch: u32, top: u32, left: u32, first_k: u32, end_k: u32 }

fn work_of(group: vec3u) -> Work {
    let corner = corner_of(group, vec2u(B_WIDTH, A_WIDTH) * 4u);
    let first_k = group.z % p.slices * p.slice_length;
    return Work(group.z / p.slices, corner.y, corner.x, first_k, min(first_k + p.slice_length, p.k));
}

// A thread's place in the tile of C. A warp covers a patch 8 threads wide, so that it reads few
// distinct values of A and of B.
fn place_of(index: u32) -> vec2u {
    const PATCH = select(THREADS_X, 8u, THREADS_X % 8u == 0u);
    let x = index / (PATCH * THREADS_Y) % (THREADS_X / PATCH) * PATCH + index % PATCH;
    return vec2u(x, index / PATCH % THREADS_Y);
}

// Where the ith vec4 to be fetched belongs in a tile, as (x, k). Neighbours follow global memory.
fn slot(i: u32, width: u32, along_k: bool) -> vec2u {
    return select(vec2u(i % width, i / width % DEPTH), vec2u(i / DEPTH % width, i % DEPTH), along_k);
}
fn a_slot(index: u32, n: u32) -> vec2u { return slot(index + n * THREADS, A_WIDTH, !TRANSPOSE_A); }
fn b_slot(index: u32, n: u32) -> vec2u { return slot(index + n * THREADS, B_WIDTH, TRANSPOSE_B); }

// Whether a thread has an nth vec4 of a tile to fetch. The first test is settled while compiling.
fn has_slot(index: u32, n: u32, width: u32) -> bool {
    return (n + 1u) * THREADS <= width * DEPTH || index + n * THREADS < width * DEPTH;
}

// One thread's share of a pair of tiles, on its way from global memory.
struct Fetched {
    a: array<vec4f, (A_WIDTH * DEPTH + THREADS - 1u) / THREADS>,
    b: array<vec4f, (B_WIDTH * DEPTH + THREADS - 1u) / THREADS>,
}

fn fetch(work: Work, index: u32, start: u32) -> Fetched {
    var fetched = Fetched();
#for n in range(a_fetches)
    if (has_slot(index, {{ n }}, A_WIDTH)) {
        let at = a_slot(index, {{ n }});
        fetched.a[{{ n }}] = load_a4(work.batch, work.top + at.x * 4u, start + at.y);
    }
#endfor
#for n in range(b_fetches)
    if (has_slot(index, {{ n }}, B_WIDTH)) {
        let at = b_slot(index, {{ n }});
        fetched.b[{{ n }}] = load_b4(work.batch, work.left + at.x * 4u, start + at.y);
    }
#endfor
    return fetched;
}

// A thread's rows and columns come in fours, spread out so that neighbours read different banks.
fn store(part: u32, work: Work, place: vec2u, sums: Sums) {
    let top = work.top + place.y * 4u;
    let left = work.left + place.x * 4u;
#for i in range(thread_m)
    #for j in range(thread_n // 4)
    store_c4(part, top + {{ i // 4 * threads_y * 4 + i % 4 }}u, left + {{ j * threads_x * 4 }}u, sums[{{ i }}][{{ j }}]);
    #endfor
#endfor
}
