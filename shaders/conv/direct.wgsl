// Convolution without tiles. One thread computes a strip of outputs, a column of the window at a time.
#include "conv/strips.wgsl"
#include "conv/bias.wgsl"

struct Params { count: u32 }

@group(0) @binding(1) var<storage, read> weight: array<scalar>;
@group(0) @binding(3) var<storage, read_write> out: array<scalar>;
@group(0) @binding(4) var<uniform> p: Params;

@compute @workgroup_size({{ workgroup_size }})
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) grid: vec3u) {
    let i = thread_number(id, grid);
    if (i >= p.count) { return; }
    let at = strip_at(i, OUTPUT);
    let feature = at.z % (GROUPS * FILTERS);
    let corner = at.xy * STRIDE - BORDER;

    var sums = array<f32, STRIP>();
    for (var step = 0u; step < CHANNELS * WINDOW.x; step++) {
        let channel = over(step, WINDOW.x);
        let across = step % WINDOW.x;
        let plane = over(at.z, FILTERS) * CHANNELS + channel;
#for row in rows_read
        let pixel{{ row }} = value_at(IMAGE, plane, corner.x + across * DILATION.x, corner.y + {{ row }}u);
#endfor
#for down in range(window[0])
        let weight{{ down }} = f32(weight[(feature * CHANNELS + channel) * TAPS + {{ down }}u * WINDOW.x + across]);
    #for j in range(strip)
        sums[{{ j }}] += weight{{ down }} * pixel{{ j * stride[0] + down * dilation[0] }};
    #endfor
#endfor
    }

    let top = at.z * OUTPUTS + at.y * OUTPUT.x + at.x;
    let offset = bias_of(feature);
#for j in range(strip)
    if (at.y + {{ j }}u < OUTPUT.y) { out[top + {{ j }}u * OUTPUT.x] = scalar(sums[{{ j }}] + offset); }
#endfor
}
