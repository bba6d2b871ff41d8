// Direct 2-D convolution of NCHW images.
// One thread computes one element of the output: one filter at one place in one image.
// A workgroup is a run of neighbouring outputs, so its threads read neighbouring inputs.

@group(0) @binding(0) var<storage, read> images: array<f32>;
@group(0) @binding(1) var<storage, read> weight: array<f32>;
#if bias
@group(0) @binding(2) var<storage, read> bias: array<f32>;
#endif
@group(0) @binding(3) var<storage, read_write> out: array<f32>;
#for size in ["n", "channels", "height", "width", "filters", "filter_height", "filter_width", "out_height", "out_width"]
@group(1) @binding({{ loop.index0 }}) var<uniform> {{ size }}: u32;
#endfor

const BLOCK = {{ workgroup_size }}u;
const GROUPS = {{ groups }}u;
const STRIDE_Y = {{ stride[0] }}u;
const STRIDE_X = {{ stride[1] }}u;
const PADDING_Y = {{ padding[0] }}u;
const PADDING_X = {{ padding[1] }}u;
const DILATION_Y = {{ dilation[0] }}u;
const DILATION_X = {{ dilation[1] }}u;

@compute @workgroup_size(BLOCK)
fn conv2d(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) t: u32) {
    let i = group.x * BLOCK + t;
    if (i >= n) { return; }

    // A place in the padding wraps round to a huge number, so one comparison guards both edges.
    let left = i % out_width * STRIDE_X - PADDING_X;
    let top = i / out_width % out_height * STRIDE_Y - PADDING_Y;
    let feature = i / (out_width * out_height) % filters;
    let image = i / (out_width * out_height * filters);

    // A filter sees only the channels of its own group.
    let group_channels = channels / GROUPS;
    let first_channel = feature / (filters / GROUPS) * group_channels;

    var sum = {{ "bias[feature]" if bias else "0.0" }};
    var tap = feature * group_channels * filter_height * filter_width;
    for (var channel = first_channel; channel < first_channel + group_channels; channel++) {
        let plane = (image * channels + channel) * height * width;
        for (var row = 0u; row < filter_height; row++) {
            for (var col = 0u; col < filter_width; col++) {
                let y = top + row * DILATION_Y;
                let x = left + col * DILATION_X;
                var pixel = 0.0;
                if (y < height && x < width) { pixel = images[plane + y * width + x]; }
                sum += pixel * weight[tap];
                tap++;
            }
        }
    }
    out[i] = sum;
}
