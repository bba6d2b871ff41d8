// Stores C as images: a row is a channel, and a column is an image and one of its PLANE places.
// If the sum has several slices, each gets a whole set of images, and they are added later.
#include "conv/bias.wgsl"

alias Result = {{ result }};

fn index_in_images(group: u32, channels: u32, channel: u32, column: u32) -> u32 {
    return ((over(column, PLANE) * GROUPS + group) * channels + channel) * PLANE + column % PLANE;
}

fn result_index(part: u32, row: u32, column: u32) -> u32 {
    return part % p.slices * GROUPS * p.m * p.n + index_in_images(part / p.slices, p.m, row, column);
}

fn bias_in_first_slice(part: u32, row: u32) -> f32 {
    return select(0.0, bias_of(part / p.slices * p.m + row), part % p.slices == 0u);
}

#if wide
// A plane is a multiple of 4 long, so four columns never span two of them.
@group(0) @binding(3) var<storage, read_write> out: array<vec4<Result>>;
fn store_c4(part: u32, row: u32, column: u32, sums: vec4f) {
    if (row >= p.m || column >= p.n) { return; }
    out[result_index(part, row, column) / 4u] = vec4<Result>(sums + bias_in_first_slice(part, row));
}
#else
@group(0) @binding(3) var<storage, read_write> out: array<Result>;
fn store_c4(part: u32, row: u32, column: u32, sums: vec4f) {
    if (row >= p.m) { return; }
    let values = vec4<Result>(sums + bias_in_first_slice(part, row));
    #for j in range(4)
    if (column + {{ j }}u < p.n) { out[result_index(part, row, column + {{ j }}u)] = values[{{ j }}]; }
    #endfor
}
#endif
