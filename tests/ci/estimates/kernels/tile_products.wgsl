// Each 32×32 tile times its own transpose.

#for name, width in [("unpadded", 32), ("padded", 33)]
var<workgroup> {{ name }}_tile: array<array<f32, {{ width }}>, 32>;

@compute @workgroup_size(32, 32)
fn {{ name }}(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_id) t: vec3u) {
    let i = (group.y * 32u + t.y) * p.cols + group.x * 32u + t.x;
    {{ name }}_tile[t.y][t.x] = x[i];
    workgroupBarrier();
    var sum = 0.0;
    for (var k = 0u; k < 32u; k++) { sum += {{ name }}_tile[t.y][k] * {{ name }}_tile[t.x][k]; }
    y[i] = sum;
}
#endfor
