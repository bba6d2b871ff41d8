"""Lesson 5: workgroup memory, barriers, and a stencil's halo."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from numpy.lib.stride_tricks import sliding_window_view

from gpulab.core.creation import empty, tensor
from gpulab.core.tensor import Tensor
from gpulab.display.diagram import (
    Fill,
    arrow,
    box,
    canvas,
    colour_key,
    fit,
    matrix,
    time_axis,
    write,
)
from gpulab.display.style import Colour
from gpulab.lessons.shared_sweeps import CHECKED_ROWS, host_noise, lesson_sweep
from gpulab.perf.sizing import benchmark_size
from gpulab.perf.sweep import Sweep
from gpulab.runtime.kernel import builtin


def plot_memories() -> Figure:
    """The three places where a kernel can keep a value, and who can see each."""
    figure, (ax,) = canvas(8.2, 2.3)
    for number, left in enumerate((0, 9)):
        ax.add_patch(Rectangle((left, 0), 8.4, 4, fill=False, ec=Colour.GREY, ls="--"))
        write(ax, left + 4.2, -0.4, f"workgroup {number}")
        for thread in range(4):
            box(ax, left + 0.3 + 2 * thread, 0.3, 1.8, 1.2, Fill.RESULT, f"thread {thread}")
            arrow(ax, (left + 1.2 + 2 * thread, 1.5), (left + 1.2 + 2 * thread, 2.5), "<->")
        box(ax, left + 0.3, 2.5, 7.8, 1.2, Fill.WEIGHT, "var<workgroup>")
        arrow(ax, (left + 4.2, 4), (left + 4.2, 5.4), "<->")
    box(ax, 0, 5.4, 17.4, 1.3, Fill.INPUT, "var<storage>")
    for y, note in [
        (0.9, "Registers: one thread's own.\nHundreds of bytes, no wait."),
        (3.1, "Workgroup memory: one team's.\nTens of kilobytes, a short wait."),
        (6.05, "Global memory: everyone's.\nGigabytes, a long wait."),
    ]:
        write(ax, 18, y, note, ha="left")
    ax.set(xlim=(-0.2, 25), ylim=(7, -0.9))
    return figure


def plot_barrier() -> Figure:
    """Three warps that write and then read, with and without a barrier between."""
    figure, axes = canvas(8.4, 1.9, 2)
    starts = [0, 3.2, 0.9]
    for ax, has_barrier in zip(axes, (False, True), strict=True):
        all_written = max(starts) + 2
        for warp, start in enumerate(starts):
            reads = all_written if has_barrier else start + 2
            write(ax, -0.2, warp + 0.4, f"warp {warp}", ha="right")
            box(ax, start, warp, 2, 0.8, Fill.RESULT, "writes")
            if reads > start + 2:
                box(ax, start + 2, warp, reads - start - 2, 0.8, Fill.IDLE, "waits")
            box(ax, reads, warp, 2.6, 0.8, Fill.INPUT, "reads all")
            if reads < all_written:
                write(ax, reads + 2.7, warp + 0.4, "too soon!", ha="left", color=Colour.RED)
        if has_barrier:
            ax.vlines(all_written, -0.15, 2.95, Colour.INK, lw=2.5)
        time_axis(ax, 8, 3.2)
        ax.set(xlim=(-1.5, 8.2), ylim=(3.8, -0.2))
        ax.set_title("With a barrier" if has_barrier else "Without a barrier")
    return figure


def draw_halo(ax: Axes, tile: int, halo: int) -> None:
    """The pixels that one workgroup of a stencil loads, and the square that one thread reads."""
    span = tile + 2 * halo
    colours = np.full((span, span), Fill.INPUT)
    colours[halo:-halo, halo:-halo] = Fill.RESULT
    colours[halo, halo] = Colour.INK
    matrix(ax, 0, 0, colours)
    ax.add_patch(Rectangle((0, 0), 2 * halo + 1, 2 * halo + 1, fill=False, ec=Colour.INK, lw=1.4))
    colour_key(
        ax, {"tile": Fill.RESULT, "halo": Fill.INPUT, "one thread,\nin its square": Colour.INK}
    )
    ax.set_title(f"{span**2:,} loads for {tile**2:,} pixels: {(span / tile) ** 2:.3g} each")
    fit(ax)


def stencil_tiles(quick: bool) -> Sweep:
    """The tiled stencil, by tile and halo."""
    space = {"tile": [8], "halo": [2]} if quick else {"tile": [4, 8, 16, 32], "halo": [1, 2, 4]}
    return _stencils(quick, space)


def stencil_kernels(quick: bool) -> Sweep:
    """The stencil with and without workgroup memory."""
    return _stencils(quick, {"halo": [1] if quick else [1, 2, 4], "kernel": ["direct", "tiled"]})


def _stencils(quick: bool, space: dict[str, list]) -> Sweep:
    side = benchmark_size(quick, 32, 8192, h100_seconds=0.0083, power=2)
    image = host_noise(side, side)
    x, y = tensor(image), empty((side, side))

    def brightest(halo: int, tile: int = 16, kernel: str = "tiled") -> Tensor:
        settings: dict[str, Any] = {"tile": tile, "barrier": True} if kernel == "tiled" else {}
        launch = builtin(f"lessons/brightest_{kernel}", halo=halo, **settings)
        return launch(x, y, rows=side, cols=side, threads=(side, side))[-CHECKED_ROWS:]

    def want(halo: int) -> np.ndarray:
        padded = np.pad(image[-CHECKED_ROWS - halo :], ((0, halo), (halo, halo)), "edge")
        return sliding_window_view(padded, (2 * halo + 1,) * 2).max(axis=(2, 3))

    return lesson_sweep(brightest, space, want, description=f"{side}×{side} pixels")
