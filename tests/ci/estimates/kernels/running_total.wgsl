// The running totals of many series, which lie along the rows or down the columns.

@compute @workgroup_size(128)
fn along_rows(@builtin(global_invocation_id) id: vec3u) {
    var sum = 0.0;
    for (var j = 0u; j < p.cols; j++) {
        sum += x[id.x * p.cols + j];
        y[id.x * p.cols + j] = sum;
    }
}

@compute @workgroup_size(128)
fn down_columns(@builtin(global_invocation_id) id: vec3u) {
    var sum = 0.0;
    for (var j = 0u; j < p.cols; j++) {
        sum += x[j * p.rows + id.x];
        y[j * p.rows + id.x] = sum;
    }
}
