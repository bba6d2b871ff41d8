"""Lesson 21: pictures of a block's launches, RoPE and grouped heads, and the products' sweep."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gpulab.core.creation import empty, ones, tensor
from gpulab.core.tensor import Tensor
from gpulab.display.diagram import (
    Fill,
    arrow,
    box,
    canvas,
    outlined,
    set_title,
    subplots,
    tint,
    write,
)
from gpulab.display.style import SERIES, Colour, printable, styled
from gpulab.lessons.chat_weights import FORMATS, pack
from gpulab.lessons.shared_sweeps import host_noise, kernel_sweep
from gpulab.perf.sizing import benchmark_size
from gpulab.perf.sweep import Sweep
from gpulab.rounding import ceil_div
from gpulab.runtime.kernel import builtin

_WARP = 32
_LAUNCHES = [
    ("norm, and\nproduct by qkv", Colour.BLUE),
    ("rotate and\nremember", Colour.ORANGE),
    ("attention for\none query", Colour.ORANGE),
    ("product by out,\nand add", Colour.BLUE),
    ("norm, product by\ngate_up, SwiGLU", Colour.BLUE),
    ("product by down,\nand add", Colour.BLUE),
]


@styled()
def plot_launches() -> Figure:
    """One block as six launches, and where they read the residual stream or add to it."""
    figure, (ax,) = canvas(8.6, 1.7)
    ax.plot([0, 12], [0, 0], lw=3, color=Colour.GREY)
    for at, (text, colour) in enumerate(_LAUNCHES):
        outlined(ax, (2 * at + 0.15, 0.6, 1.7, 0.7), colour, text, 8)
        write(ax, 2 * at + 1, 1.48, f"launch {at + 1}")
        if at in (0, 4):
            arrow(ax, (2 * at + 1, 0), (2 * at + 1, 0.6))
        if at in (3, 5):
            arrow(ax, (2 * at + 1, 0.6), (2 * at + 1, 0.05))
        else:
            arrow(ax, (2 * at + 1.85, 0.95), (2 * at + 2.15, 0.95))
    write(ax, 4, -0.25, "the residual stream: one vector, changed in place  →")
    ax.set(xlim=(0, 12), ylim=(-0.45, 1.65))
    return figure


@styled()
def plot_turns(speeds: np.ndarray, pairs: list[int], places: int = 6) -> Figure:
    """Where each of some pairs points at the first few places, had it started along the x axis."""
    figure, axes = canvas(2.1 * len(pairs), 2, len(pairs))
    circle = np.exp(1j * np.linspace(0, 2 * np.pi, 100))
    for ax, pair in zip(axes, pairs, strict=True):
        ax.plot(circle.real, circle.imag, color=Colour.GREY, lw=0.5)
        for place in range(places):
            tip = np.exp(1j * place * speeds[pair])
            arrow(ax, (0, 0), (tip.real, tip.imag), colour=Colour.BLUE)
            if speeds[pair] > 0.2 or place in (0, places - 1):  # Or the labels would overlap.
                write(ax, 1.17 * tip.real, 1.17 * tip.imag, str(place))
        set_title(ax, f"Pair {pair}: steps of {np.degrees(speeds[pair]):.0f}°")
        ax.set(xlim=(-1.3, 1.3), ylim=(-1.3, 1.3), aspect="equal")
    return figure


@styled()
def plot_groups(heads: int, kv_heads: int) -> Figure:
    """Which head of the cache each query reads."""
    figure, (ax,) = canvas(7, 1.4)
    sharing = heads // kv_heads
    for head in range(heads):
        group = head // sharing
        box(ax, head + 0.06, 1.3, 0.88, 0.6, tint(group), f"query {head}")
        arrow(ax, (head + 0.5, 1.3), ((head + 0.5 + (group + 0.5) * sharing) / 2, 0.6))
    for group in range(kv_heads):
        text = f"keys and values {group}"
        box(ax, (group + 0.15) * sharing, 0, 0.7 * sharing, 0.6, tint(group), text)
    ax.set(xlim=(0, heads), ylim=(-0.05, 1.95))
    return figure


def draw_team(ax: Axes, team_size: int, cols: int) -> None:
    """The weights that the 32 threads of one warp load in their first step, coloured by team."""
    lanes = min(team_size, _WARP)
    rows = max(4 * _WARP // lanes, 16)
    for team in range(_WARP // lanes):
        box(ax, 0, 4 * team, 4 * lanes, 4, SERIES[team % 2])
    ax.set(xlim=(0, cols), ylim=(rows, 0), xlabel="column", ylabel="row", facecolor=Fill.IDLE)
    ax.locator_params(integer=True, nbins=4)
    ax.set_title(f"What one warp loads in step 1 of {ceil_div(cols, 4 * team_size)}")


@styled()
def plot_draws(names: list[str], odds: np.ndarray, shares: np.ndarray) -> Figure:
    """Some tokens' probabilities, beside how often each was drawn."""
    figure, (ax,) = subplots(6, 2.2)
    places = np.arange(len(names))
    ax.bar(places - 0.2, 100 * odds, 0.4, color=Colour.BLUE, label="softmax")
    ax.bar(places + 0.2, 100 * shares, 0.4, color=Colour.ORANGE, label="drawn")
    ax.set_xticks(places, [printable(repr(name)) for name in names])
    ax.set(ylabel="share (%)")
    ax.legend()
    return figure


def chat_products(quick: bool) -> Sweep:
    """The product that gives the logits, by the size of a team and the weights' format."""
    rows, cols = benchmark_size(quick, 96, 49152, h100_seconds=0.0005), 576
    # Each group has an element of 7 and the rest are whole, so int4 holds these exactly.
    weights = np.rint(14 * host_noise(rows, cols) - 7)
    weights[:, ::32] = 7
    x = host_noise(cols) - np.float32(0.5)
    packed = {format: pack(weights, format) for format in FORMATS}
    vector, gain = tensor(x), ones(cols)

    def product(team_size: int, format: str) -> Tensor:
        settings = {"weight_bits": FORMATS[format], "team_size": team_size, "job": "norm"}
        tensors = *packed[format].buffers, vector, gain, empty(rows)
        kernel = builtin("lessons/chat_product", **settings)
        return kernel(*tensors, rows=rows, cols=cols, eps=0.0, threads=rows // 4 * team_size)

    space: dict[str, list] = {"team_size": [1, 4, 8, 16, 32, 64], "format": list(FORMATS)}
    want = weights @ x / np.sqrt(np.mean(x * x))
    space |= {"team_size": [8]} if quick else {}
    return kernel_sweep(product, space, want, f"{rows:,} × {cols} weights", rtol=0.02)
