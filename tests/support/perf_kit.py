"""A small kernel that can be told to go wrong, for the tests of the measuring tools."""

import gpulab as gl

SOURCE = """
struct Params { first: u32, stop: u32, factor: f32 }
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@group(0) @binding(2) var<uniform> p: Params;

@compute @workgroup_size({{ wg }})
fn main(@builtin(global_invocation_id) id: vec3u) {
    if (id.x >= p.first && id.x < p.stop) { y[id.x] = p.factor * x[id.x]; }
}
"""
KERNEL = gl.Kernel(SOURCE, wg=32)


def double(x, y=None, mode="right", wg=32, kernel=KERNEL):
    """y = 2x, unless `mode` is "nothing", "front", "back", "triple" or "raises"."""
    if mode == "raises":
        raise RuntimeError("<b>broken</b>")
    n = x.size
    first, stop = {"nothing": (0, 0), "front": (0, n // 2), "back": (n // 2, n)}.get(mode, (0, n))
    y = gl.empty(x.shape) if y is None else y
    factor = 3.0 if mode == "triple" else 2.0
    return kernel.with_config(wg=wg)(x, y, first=first, stop=stop, factor=factor, threads=n)


def words(figure):
    """All the text in a figure, with its line breaks as spaces."""
    texts = figure.findobj(lambda artist: hasattr(artist, "get_text"))
    return " | ".join(" ".join(text.get_text().split()) for text in texts)
