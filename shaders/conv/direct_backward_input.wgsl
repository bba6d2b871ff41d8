// The image's gradient without tiles, from the output's in `source`. One thread takes a strip of
// pixels. STRIP is a multiple of the stride, so every strip meets the rows of outputs in the same
// way, and only the pairs of a pixel and a tap that do meet one are written out.
#include "conv/strips.wgsl"

struct Params { count: u32 }

@group(0) @binding(1) var<storage, read> weight: array<scalar>;
@group(0) @binding(3) var<storage, read_write> out: array<scalar>;
@group(0) @binding(4) var<uniform> p: Params;

const REACH = (WINDOW.y - 1u) * DILATION.y;

@compute @workgroup_size({{ workgroup_size }})
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) grid: vec3u) {
    let i = thread_number(id, grid);
    if (i >= p.count) { return; }
    let at = strip_at(i, IMAGE);
    let first_row = over(at.y, STRIDE.y) + BORDER.y / STRIDE.y - REACH;  // Of the outputs read.

    var sums = array<f32, STRIP>();
    for (var step = 0u; step < FILTERS * WINDOW.x; step++) {
        let plane = over(at.z, CHANNELS) * FILTERS + over(step, WINDOW.x);
        let across = step % WINDOW.x;
        let left = at.x + BORDER.x - across * DILATION.x;
        let column = select(OUTPUT.x, over(left, STRIDE.x), left % STRIDE.x == 0u);  // Or else none.
        let taps = (plane % (GROUPS * FILTERS) * CHANNELS + at.z % CHANNELS) * TAPS + across;
#for row in meetings | map("last") | unique
        let grad{{ row }} = value_at(OUTPUT, plane, column, first_row + {{ row }}u);
#endfor
#for down in range(window[0])
        let weight{{ down }} = f32(weight[taps + {{ down }}u * WINDOW.x]);
#endfor
#for j, down, row in meetings
        sums[{{ j }}] += weight{{ down }} * grad{{ row }};
#endfor
    }

    let top = at.z * PIXELS + at.y * IMAGE.x + at.x;
#for j in range(strip)
    if (at.y + {{ j }}u < IMAGE.y) { out[top + {{ j }}u * IMAGE.x] = scalar(sums[{{ j }}]); }
#endfor
}
