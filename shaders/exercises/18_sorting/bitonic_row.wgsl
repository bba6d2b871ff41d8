/// A network in workgroup memory
///
/// Write each row of `x` to `y`, sorted from smallest to largest. Each row has one workgroup, and
/// any number of columns up to 1,024. Load each element once, and sort in workgroup memory. The
/// budget has room for a bitonic network, but not for comparing every pair.
///
/// Hint: Copy the row into `row`. Then loop over `size` = 2, 4, 8 and so on while `size / 2` is
/// less than `p.cols`, and inside that over `gap` = `size / 2` down to 1, with a barrier for each.
/// Hint: Cell `i` meets `i ^ (size - 1u)` at the first gap, and `i ^ gap` at the others. Skip a pair
/// whose upper cell is past the row's end. A thread may have several pairs in one step.
/// Hint: To keep every thread busy, number the pairs. The lower cell of a pair is
/// `2u * pair - (pair & (gap - 1u))`.
struct Params { rows: u32, cols: u32 }
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@group(0) @binding(2) var<uniform> p: Params;

const WG = 256u;
var<workgroup> row: array<f32, 1024>;

@compute @workgroup_size(WG)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) t: u32) {
    let cols = p.cols;
    let first = group.x * cols;
#if solution
    for (var i = t; i < cols; i += WG) { row[i] = x[first + i]; }
    let pairs = (1u << firstLeadingBit(2u * cols - 1u)) / 2u;  // As if cols were a power of two.

    for (var size = 2u; size / 2u < cols; size *= 2u) {
        for (var gap = size / 2u; gap > 0u; gap /= 2u) {
            let mask = select(gap, size - 1u, gap == size / 2u);
            workgroupBarrier();
            for (var pair = t; pair < pairs; pair += WG) {
                let low = 2u * pair - (pair & (gap - 1u));
                let high = low ^ mask;
                if (high < cols) {
                    let a = row[low];
                    let b = row[high];
                    row[low] = min(a, b);
                    row[high] = max(a, b);
                }
            }
        }
    }
    workgroupBarrier();
    for (var i = t; i < cols; i += WG) { y[first + i] = row[i]; }
#else
    // Your code here.
#endif
}
