// Elementwise {{ op }}. One thread computes {{ vector_width }} element(s), which it loads in one access.

#set stored = "f32" if vector_width == 1 else "vec%df" % vector_width
@group(0) @binding(0) var<storage, read> a: array<{{ stored }}>;
#if binary
@group(0) @binding(1) var<storage, read> b: array<{{ stored }}>;
#endif
@group(0) @binding(2) var<storage, read_write> out: array<{{ stored }}>;
@group(0) @binding(3) var<uniform> n: u32;

const BLOCK = {{ workgroup_size }}u;
const WIDTH = {{ vector_width }}u;

fn apply(x: f32{{ ", y: f32" if binary }}) -> f32 {
    return {{ expression }};
}

@compute @workgroup_size(BLOCK)
fn elementwise_{{ op }}(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) t: u32) {
    let i = group.x * BLOCK + t;
#if vector_width == 1
    if (i < n) {
        out[i] = apply(a[i]{{ ", b[i]" if binary }});
    }
#else
    if ((i + 1u) * WIDTH <= n) {
        let x = a[i];
#if binary
        let y = b[i];
#endif
        var result: {{ stored }};
#for lane in "xyzw"[:vector_width]
        result.{{ lane }} = apply(x.{{ lane }}{{ ", y." ~ lane if binary }});
#endfor
        out[i] = result;
    } else {
        // The last few elements do not fill a vector.
        for (var j = 0u; i * WIDTH + j < n; j++) {
            out[i][j] = apply(a[i][j]{{ ", b[i][j]" if binary }});
        }
    }
#endif
}
