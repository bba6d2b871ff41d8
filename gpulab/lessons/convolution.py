"""Lesson 9: sliding filters, and convolution as a matrix product."""

import re
from collections.abc import Sequence
from functools import cache

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.lib.stride_tricks import sliding_window_view

from gpulab.core.creation import empty, tensor
from gpulab.core.functions import conv2d
from gpulab.core.tensor import Tensor
from gpulab.display.diagram import Fill, arrow, box, canvas, fit, matrix, write
from gpulab.display.style import Colour
from gpulab.lessons.shared_sweeps import CHECKED_ROWS, host_noise, lesson_sweep
from gpulab.perf.sizing import benchmark_size
from gpulab.perf.sweep import Sweep
from gpulab.runtime.kernel import builtin


def plot_sliding(signal: Sequence[int], weights: Sequence[int]) -> Figure:
    """The second output of a 1-D convolution: plainly, with a stride, and with a dilation."""
    figure, axes = canvas(8.6, 1.7, 3)
    settings = {"Stride 1, dilation 1": (1, 1), "Stride 2": (2, 1), "Dilation 2": (1, 2)}
    for ax, (title, (stride, dilation)) in zip(axes, settings.items(), strict=True):
        reach = dilation * (len(weights) - 1) + 1
        outputs = sliding_window_view(signal, reach)[::stride, ::dilation] @ weights
        taps = stride + dilation * np.arange(len(weights))
        under, made = np.full((1, len(signal)), Fill.IDLE), np.full((1, outputs.size), Fill.IDLE)
        under[0, taps], made[0, 1] = Fill.INPUT, Fill.RESULT
        matrix(ax, 0, 0, under, signal)
        matrix(ax, 0, 3.6, made, outputs)
        for tap, weight in zip(taps, weights, strict=True):
            box(ax, tap + 0.05, 1.2, 0.9, 1, Fill.WEIGHT, f"×{weight}")
            arrow(ax, (tap + 0.5, 2.2), (1.5, 3.6), "-")
        for y, name in ((0.5, "x"), (1.7, "w"), (4.1, "y")):
            write(ax, -0.5, y, name)
        ax.set_title(title)
        ax.set(xlim=(-1, len(signal) + 0.3), ylim=(4.7, -0.1), aspect="equal")
    return figure


def draw_taps(ax: Axes, weights: np.ndarray, stride: int, dilation: int) -> None:
    """A filter at its first place on an image, and a dot where each later place begins."""
    taps = dilation * np.arange(len(weights))
    side = max(10, taps[-1] + 2)
    colours = np.full((side, side), Fill.IDLE)
    colours[np.ix_(taps, taps)] = Fill.WEIGHT
    matrix(ax, 0, 0, colours)
    labels = {place: _spell_weight(weight) for place, weight in np.ndenumerate(np.asarray(weights))}
    # The type shrinks until the longest label fits its cell. A digit is 0.65 of its size wide.
    cell_points = 72 * min(ax.bbox.size) / ax.figure.dpi / side
    size = min(8.5, cell_points / (0.65 * max(2, *map(len, labels.values()))))
    for (row, column), label in labels.items():
        write(ax, dilation * column + 0.5, dilation * row + 0.5, label, size=size)
    corners = np.arange(0, side - taps[-1], stride)
    ax.plot(*np.meshgrid(corners, corners), "o", ms=2.2, color=Colour.INK)
    ax.set_title("The filter; its corner visits each dot")
    fit(ax)


def _spell_weight(weight: float) -> str:
    """Two significant digits, or all of a whole part that has more, with no leading zero."""
    text = f"{weight:z.0f}" if abs(weight) >= 10 else f"{weight:z.2g}"
    return re.sub(r"^(-?)0\.", r"\1.", text)


def plot_unfolding() -> Figure:
    """A 4×4 image, and the matrix that has one of its 3×3 patches in each column."""
    figure, (ax,) = canvas(7.4, 3.2)
    image = np.array(list("abcdefghijklmnop")).reshape(4, 4)
    patches = sliding_window_view(image, (3, 3)).reshape(4, 9).T
    pixels, a, b, c = (np.full(shape, Fill.IDLE) for shape in ((4, 4), (2, 9), (9, 4), (2, 4)))
    pixels[:3, 1:] = b[:, 1] = Fill.INPUT
    a[0], c[0, 1] = Fill.WEIGHT, Fill.RESULT
    for x, y, colours, labels in ((-9, -7, pixels, image), (0, -9.5, b, patches)):
        matrix(ax, x, y, colours, labels)
    matrix(ax, -9.5, 0, a)
    matrix(ax, 0, 0, c)
    arrow(ax, (-4.6, -5), (-0.4, -5))
    write(ax, -2.5, -5.6, "unfold")
    write(ax, -9.9, -5, "the image", ha="right")
    write(ax, -9.9, 1, "the weights:\na row for each filter", ha="right")
    write(ax, 4.4, -5, "the patches:\na column for each\nplace of the filter", ha="left")
    write(ax, 4.4, 1, "the output:\na row for each filter", ha="left")
    ax.set(xlim=(-15, 10), ylim=(2.1, -9.6), aspect="equal")
    return figure


def plot_scatter_and_gather() -> Figure:
    """Sending values back through overlapping windows, with the threads at either end."""
    figure, axes = canvas(8, 1.7, 2)
    titles = "Scatter: a thread for each window", "Gather: a thread for each pixel"
    for ax, title, scatters in zip(axes, titles, (True, False), strict=True):
        matrix(ax, 0, 2.4, np.full((1, 7), Fill.IDLE if scatters else Fill.RESULT))
        for window in range(3):
            box(ax, 2 * window + 1, 0, 1, 1, Fill.RESULT if scatters else Fill.IDLE)
            for pixel in range(2 * window, 2 * window + 3):
                arrow(ax, (2 * window + 1.5, 1), (pixel + 0.5, 2.4))
        for pixel in (2, 4):
            note, colour = ("race", Colour.RED) if scatters else ("adds\ntwo", Colour.INK)
            write(ax, pixel + 0.5, 2.9, note, color=colour, size=7.5)
        write(ax, -0.2, 0.5, "dy", ha="right")
        write(ax, -0.2, 2.9, "dx", ha="right")
        ax.set_title(title)
        ax.set(xlim=(-1, 7.5), ylim=(3.5, -0.1), aspect="equal")
    return figure


def conv_methods(quick: bool) -> Sweep:
    """A 3×3 layer with as many filters as channels: directly, and as an implicit matmul."""
    out = benchmark_size(quick, 20, 1280, h100_seconds=0.018, power=2)
    side = out + 2

    @cache
    def operands(channels: int) -> tuple[Tensor, Tensor, np.ndarray]:
        image, weight = host_noise(channels, side, side), host_noise(channels, channels, 3, 3)
        windows = sliding_window_view(image[:, -CHECKED_ROWS - 2 :], (3, 3), axis=(1, 2))
        return tensor(image), tensor(weight), np.einsum("cyxij,cij->yx", windows, weight[-1])

    def layer(channels: int, method: str) -> Tensor:
        x, w, _ = operands(channels)
        if method == "matmul":
            y = conv2d(x, w)
        else:
            sizes = {"channels": channels, "rows": side, "cols": side}
            direct = builtin("lessons/conv_direct", size=3)
            y = direct(x, w, empty((channels, out, out)), **sizes, threads=(out, out, channels))
        return y[-1][-CHECKED_ROWS:]

    return lesson_sweep(
        layer,
        {"channels": [2] if quick else [4, 16, 64], "method": ["direct", "matmul"]},
        lambda channels: operands(channels)[2],
        flops=lambda channels: 2 * 9 * (channels * out) ** 2,
        description=f"{side}×{side} pixels",
    )
