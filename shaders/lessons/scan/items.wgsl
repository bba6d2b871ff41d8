// What the three scans of a block share. A thread owns ITEMS neighbouring elements of x, and keeps
// them in registers between its two passes over them.
struct Params { n: u32 }
@group(0) @binding(0) var<storage, read> x: array<u32>;
@group(0) @binding(1) var<storage, read> starts: array<u32>;  // The sum of all earlier blocks.
@group(0) @binding(2) var<storage, read_write> y: array<u32>;
@group(0) @binding(3) var<uniform> p: Params;

const WG = {{ workgroup_size }}u;
const ITEMS = {{ items }}u;
var<private> mine: array<u32, ITEMS>;

// Loads this thread's items, and returns their sum.
fn load_items(first: u32) -> u32 {
    var sum = 0u;
#for k in range(items)
    if (first + {{ k }}u < p.n) { mine[{{ k }}] = x[first + {{ k }}u]; sum += mine[{{ k }}]; }
#endfor
    return sum;
}

// Stores their scan, given the sum of everything before them.
fn store_items(first: u32, before: u32) {
    var sum = before;
#for k in range(items)
    if (first + {{ k }}u < p.n) { y[first + {{ k }}u] = sum; sum += mine[{{ k }}]; }
#endfor
}
