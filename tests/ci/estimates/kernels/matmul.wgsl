// The product of two square matrices.

fn element(row: u32, col: u32) {
    var sum = 0.0;
    for (var k = 0u; k < p.cols; k++) { sum += x[row * p.cols + k] * w[k * p.cols + col]; }
    y[row * p.cols + col] = sum;
}

@compute @workgroup_size(32, 8)
fn naive(@builtin(global_invocation_id) id: vec3u) {
    element(id.x, id.y);
}

@compute @workgroup_size(32, 8)
fn coalesced(@builtin(global_invocation_id) id: vec3u) {
    element(id.y, id.x);
}

var<workgroup> a: array<array<f32, 16>, 64>;
var<workgroup> b: array<array<f32, 64>, 16>;

@compute @workgroup_size(16, 16)
fn tiled(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_id) t: vec3u) {
    let row = group.y * 16u + t.y;
    let col = group.x * 16u + t.x;
    var sum = 0.0;
    for (var start = 0u; start < p.cols; start += 16u) {
        a[t.y][t.x] = x[row * p.cols + start + t.x];
        b[t.y][t.x] = w[(start + t.y) * p.cols + col];
        workgroupBarrier();
        for (var k = 0u; k < 16u; k++) { sum += a[t.y][k] * b[k][t.x]; }
        workgroupBarrier();
    }
    y[row * p.cols + col] = sum;
}

// Each thread has 4×4 results, in an array that loops index or that the template writes out.
#for name in ["looped_registers", "unrolled_registers"]
@compute @workgroup_size(16, 16)
fn {{ name }}(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_id) t: vec3u) {
    let row = group.y * 64u + t.y;
    let col = group.x * 64u + t.x;
    var sums = array<f32, 16>();
    for (var start = 0u; start < p.cols; start += 16u) {
        for (var i = 0u; i < 64u; i += 16u) {
            a[t.y + i][t.x] = x[(row + i) * p.cols + start + t.x];
            b[t.y][t.x + i] = w[(start + t.y) * p.cols + col + i];
        }
        workgroupBarrier();
        for (var k = 0u; k < 16u; k++) {
            #if name == "looped_registers"
            for (var i = 0u; i < 16u; i++) {
                sums[i] += a[t.y + i / 4u * 16u][k] * b[k][t.x + i % 4u * 16u];
            }
            #else
            #for i in range(16)
            sums[{{ i }}] += a[t.y + {{ i // 4 * 16 }}u][k] * b[k][t.x + {{ i % 4 * 16 }}u];
            #endfor
            #endif
        }
        workgroupBarrier();
    }
    #for i in range(16)
    y[(row + {{ i // 4 * 16 }}u) * p.cols + col + {{ i % 4 * 16 }}u] = sums[{{ i }}];
    #endfor
}
#endfor
