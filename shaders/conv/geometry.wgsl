// The shapes of a convolution. They are constants, so that the compiler turns each division into
// a multiplication. A *plane* is one channel of one image.
const GROUPS = {{ groups }}u;
const CHANNELS = {{ channels }}u;  // In one group, as is FILTERS.
const FILTERS = {{ filters }}u;
const IMAGE = vec2u({{ image[1] }}, {{ image[0] }});  // Pairs are (x, y).
const OUTPUT = vec2u({{ output[1] }}, {{ output[0] }});
const WINDOW = vec2u({{ window[1] }}, {{ window[0] }});
const STRIDE = vec2u({{ stride[1] }}, {{ stride[0] }});
const BORDER = vec2u({{ border[1] }}, {{ border[0] }});
const DILATION = vec2u({{ dilation[1] }}, {{ dilation[0] }});
const PIXELS = IMAGE.x * IMAGE.y;
const OUTPUTS = OUTPUT.x * OUTPUT.y;
const TAPS = WINDOW.x * WINDOW.y;

// a / b, for a constant b that may be 1. On Direct3D 12, such a quotient has come out as 0.
fn over(a: u32, b: u32) -> u32 { return select(a / b, a, b == 1u); }

// A flat index over planes of the given size, as (x, y, plane).
fn unravel(i: u32, size: vec2u) -> vec3u {
    return vec3u(i % size.x, over(i, size.x) % size.y, over(i, size.x * size.y));
}
