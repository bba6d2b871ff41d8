// A checksum of digits, in a base that the compiler knows or does not.

@compute @workgroup_size(256)
fn variable_base(@builtin(global_invocation_id) id: vec3u) {
    let i = id.y * p.cols + id.x;
    var rest = i * 2654435761u;
    let base = 3u + id.x % 7u;
    var sum = 0u;
    #for _ in range(16)
    sum += rest % base;
    rest = rest / base + i;
    #endfor
    y[i] = f32(sum);
}

@compute @workgroup_size(256)
fn constant_base(@builtin(global_invocation_id) id: vec3u) {
    let i = id.y * p.cols + id.x;
    var rest = i * 2654435761u;
    var sum = 0u;
    #for _ in range(16)
    sum += rest % 8u;
    rest = rest / 8u + i;
    #endfor
    y[i] = f32(sum);
}
