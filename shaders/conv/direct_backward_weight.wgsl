// The weight's gradient without tiles, from the images in `source`. One thread sums for one column
// of one window, over a slice of the strips in one column of the output. A reduction adds the rest:
// `partials` is (weights, slices, output columns).
#include "conv/strips.wgsl"

struct Params { count: u32, strips: u32, slices: u32, slice_length: u32 }

@group(0) @binding(1) var<storage, read> grad_out: array<scalar>;
@group(0) @binding(3) var<storage, read_write> partials: array<f32>;
@group(0) @binding(4) var<uniform> p: Params;

const WINDOWS = GROUPS * FILTERS * CHANNELS;

@compute @workgroup_size({{ workgroup_size }})
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) grid: vec3u) {
    let i = thread_number(id, grid);
    if (i >= p.count) { return; }
    let job = unravel(i, vec2u(OUTPUT.x, WINDOW.x));
    let window = job.z % WINDOWS;
    let slice = over(job.z, WINDOWS);
    let feature = over(window, CHANNELS);
    let column = job.x * STRIDE.x - BORDER.x + job.y * DILATION.x;

    var sums = array<f32, WINDOW.y>();
    let end = min((slice + 1u) * p.slice_length, p.strips);
    for (var strip = slice * p.slice_length; strip < end; strip++) {
        let at = strip_at(strip, vec2u(1u, OUTPUT.y));  // Its z is an image.
        let plane = (at.z * GROUPS + over(feature, FILTERS)) * CHANNELS + window % CHANNELS;
        let top = (at.z * GROUPS * FILTERS + feature) * OUTPUTS + at.y * OUTPUT.x + job.x;
#for row in rows_read
        let pixel{{ row }} = value_at(IMAGE, plane, column, at.y * STRIDE.y - BORDER.y + {{ row }}u);
#endfor
#for j in range(strip)
        if (OUTPUT.y % STRIP == 0u || at.y + {{ j }}u < OUTPUT.y) {
            let grad = f32(grad_out[top + {{ j }}u * OUTPUT.x]);
    #for down in range(window[0])
            sums[{{ down }}] += grad * pixel{{ j * stride[0] + down * dilation[0] }};
    #endfor
        }
#endfor
    }

#for down in range(window[0])
    partials[((window * TAPS + {{ down }}u * WINDOW.x + job.y) * p.slices + slice) * OUTPUT.x + job.x] = sums[{{ down }}];
#endfor
}
