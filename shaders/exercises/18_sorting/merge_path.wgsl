/// One search for eight keys
///
/// Merge each sorted row of `a` with the same row of `b`, into `y`. This time the budget allows
/// only 6 loads for each key, which is too few for a search each. There is a thread for every 8
/// places of `y`. Let it search once for where the path crosses its diagonal, and walk from there.
///
/// Hint: If `i` of the first `start` keys come from `a`, then `start - i` come from `b`. So `i` is at
/// least `max(start, p.n) - p.n`, and at most `min(start, p.m)`.
/// Hint: A guess `i` is too small if `a`'s key `i` goes before `b`'s key `start - i - 1u`.
/// Hint: To walk, take the smaller of the two next keys. Either row may run out, and any u32 may be
/// a key.
struct Params { rows: u32, m: u32, n: u32 }
@group(0) @binding(0) var<storage, read> a: array<u32>;
@group(0) @binding(1) var<storage, read> b: array<u32>;
@group(0) @binding(2) var<storage, read_write> y: array<u32>;
@group(0) @binding(3) var<uniform> p: Params;

const EACH = 8u;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let row = id.y;
    let start = id.x * EACH;
    if (start >= p.m + p.n || row >= p.rows) { return; }
#if solution
    let in_a = row * p.m;
    let in_b = row * p.n;
    var i = max(start, p.n) - p.n;
    var most = min(start, p.m);
    while (i < most) {
        let guess = (i + most) / 2u;
        if (a[in_a + guess] <= b[in_b + start - guess - 1u]) { i = guess + 1u; } else { most = guess; }
    }

    for (var place = start; place < min(start + EACH, p.m + p.n); place++) {
        let j = place - i;
        let from_a = a[in_a + min(i, p.m - 1u)];
        let from_b = b[in_b + min(j, p.n - 1u)];
        let takes_a = j == p.n || (i < p.m && from_a <= from_b);
        y[in_a + in_b + place] = select(from_b, from_a, takes_a);
        i += u32(takes_a);
    }
#else
    // Your code here.
#endif
}
