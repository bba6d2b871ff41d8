// The pull on each of `cols` bodies from all the others.

fn body(i: u32) -> vec3f { return vec3f(x[3u * i], x[3u * i + 1u], x[3u * i + 2u]); }

@compute @workgroup_size(64)
fn with_pow(@builtin(global_invocation_id) id: vec3u) {
    let here = body(id.x);
    var pull = vec3f(0.0);
    for (var j = 0u; j < p.cols; j++) {
        let gap = body(j) - here;
        pull += gap / pow(length(gap) + 0.01, 3.0);
    }
    y[id.x] = length(pull);
}

var<workgroup> bodies: array<vec3f, 256>;

@compute @workgroup_size(256)
fn tiled(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) t: u32) {
    let here = body(group.x * 256u + t);
    var pull = vec3f(0.0);
    for (var start = 0u; start < p.cols; start += 256u) {
        bodies[t] = body(start + t);
        workgroupBarrier();
        for (var j = 0u; j < 256u; j++) {
            let gap = bodies[j] - here;
            let near = inverseSqrt(dot(gap, gap) + 0.01);
            pull += gap * (near * near * near);
        }
        workgroupBarrier();
    }
    y[group.x * 256u + t] = length(pull);
}
