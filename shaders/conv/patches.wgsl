// The pixel of x that one tap (a channel and a place in the window) sees at one output position
// (an image and a place in the output), or 0 in the padding.
fn pixel_under(group: u32, tap_index: u32, position_index: u32) -> f32 {
    let tap = unravel(tap_index, WINDOW);
    let position = unravel(position_index, OUTPUT);
    let at = position.xy * STRIDE - BORDER + tap.xy * DILATION;  // Negative wraps round to huge.
    if (at.x >= IMAGE.x || at.y >= IMAGE.y) { return 0.0; }
    let plane = (position.z * GROUPS + group) * CHANNELS + tap.z;
    return f32(x[plane * PIXELS + at.y * IMAGE.x + at.x]);
}
