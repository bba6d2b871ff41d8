// y = A x for a matrix in CSR. A team of neighbouring threads shares each row, and a tree in
// workgroup memory adds up the team's sums. TEAM is a power of two, and 1 is a thread to each row.
#do require(team > 0 and 256 % team == 0, "A team is a power of two, up to 256 threads.")
struct Params { rows: u32 }
@group(0) @binding(0) var<storage, read> starts: array<u32>;
@group(0) @binding(1) var<storage, read> columns: array<u32>;
@group(0) @binding(2) var<storage, read> values: array<f32>;
@group(0) @binding(3) var<storage, read> x: array<f32>;
@group(0) @binding(4) var<storage, read_write> y: array<f32>;
@group(0) @binding(5) var<uniform> p: Params;

const WG = 256u;
const TEAM = {{ team }}u;
var<workgroup> partial: array<f32, WG>;

@compute @workgroup_size(WG)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) t: u32) {
    let row = id.x / TEAM;
    let member = t % TEAM;
    var sum = 0.0;
    if (row < p.rows) {
        let end = starts[row + 1u];
        for (var entry = starts[row] + member; entry < end; entry += TEAM) {
            sum += values[entry] * x[columns[entry]];
        }
    }

    // Every team folds its own part of `partial`, all in the same rounds.
    partial[t] = sum;
    for (var gap = TEAM / 2u; gap > 0u; gap /= 2u) {
        workgroupBarrier();
        if (member < gap) { partial[t] += partial[t + gap]; }
    }
    if (member == 0u && row < p.rows) { y[row] = partial[t]; }
}
