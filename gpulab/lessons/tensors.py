"""Lesson 2: two memories, views and copies, the queue and the pipeline cache."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from gpulab.core.tensor import Tensor
from gpulab.display.diagram import arrow, canvas, cells, tint, write
from gpulab.display.style import Colour
from gpulab.lessons.shared_pictures import draw_strip, plot_timelines
from gpulab.lessons.shared_sweeps import checked_on_device, folded, square_noise
from gpulab.perf.sweep import Sweep
from gpulab.runtime.kernel import builtin
from gpulab.runtime.pipeline import clear_cache


def plot_two_memories() -> Figure:
    """The host and the device, each with a wide road to its own memory and a narrow one between."""
    figure, (ax,) = canvas(7.2, 2.0)
    sides = [
        (
            0,
            Colour.BLUE,
            "The host: a CPU, running Python",
            "its memory: NumPy arrays",
            0.5,
            "fast",
        ),
        (
            7,
            Colour.ORANGE,
            "The device: a GPU, running kernels",
            "its memory: tensors",
            2.6,
            "very fast",
        ),
    ]
    for left, colour, processor, memory, road, speed in sides:
        cells(ax, [(left, 0), (left, 2)], tint(colour), [processor, memory], width=4)
        cells(ax, [(left + 2 - road / 2, 1)], tint(colour, 0.2), [speed], width=road)
    arrow(ax, (4.1, 2.3), (6.9, 2.3))
    arrow(ax, (6.9, 2.7), (4.1, 2.7))
    write(ax, 5.5, 2.05, "gl.tensor(array)", family="monospace")
    write(ax, 5.5, 2.95, "x.numpy()", family="monospace")
    write(ax, 5.5, 1.6, "slow")
    ax.set(xlim=(0, 11), ylim=(3.2, -0.1))
    return figure


def plot_selections(size: int, selections: Mapping[str, Any]) -> Figure:
    """Under each title, a buffer of `size` cells with the selected ones numbered in their order."""
    figure, (ax,) = canvas(7.2, 0.6 * len(selections))
    for at, (title, selected) in enumerate(selections.items()):
        order = {int(cell): turn for turn, cell in enumerate(np.ravel(selected))}
        is_run = bool(np.all(np.diff(list(order)) == 1))
        colour = tint(Colour.BLUE if is_run else Colour.ORANGE)
        colours = [colour if cell in order else Colour.PALE for cell in range(size)]
        verdict = "one unbroken run, so a view" if is_run else "not one run in order, so a copy"
        labels = [order.get(cell, "") for cell in range(size)]
        draw_strip(ax, at, f"{title}: {verdict}", colours, labels)
    return figure


def plot_waiting() -> Figure:
    """Three launches with a wait after each, and with one wait after all."""
    starts = (0, 5.5, 11)
    each = [(t + dt, *span) for t in starts for dt, *span in [(0, 1.5, "launch"), (1.5, 4, "wait")]]
    once = [(0, 1.5, "launch"), (1.5, 1.5, "launch"), (3, 1.5, "launch"), (4.5, 5, "wait")]
    return plot_timelines(
        {
            "Asking for each result in turn": (each, [(t + 2.5, 2, "kernel") for t in starts]),
            "Asking for them all at the end": (once, [(t, 2, "kernel") for t in (2.5, 4.5, 6.5)]),
        }
    )


def draw_pipeline(figure: Figure, cache: str) -> None:
    """The steps from source to launch. A "warm" cache skips the two slow ones."""
    figure.set_figheight(1.15)
    ax, is_warm = figure.subplots(), cache == "warm"
    steps = ["WGSL source", "validate it", "compile it", "pipeline", "launch"]
    slow = Colour.PALE if is_warm else tint(Colour.ORANGE, 0.8)
    colours = [tint(Colour.BLUE), slow, slow, tint(Colour.BLUE), tint(Colour.BLUE)]
    cells(ax, [(1.4 * at, 0) for at in range(len(steps))], colours, steps)
    for at in [3] if is_warm else range(4):
        arrow(ax, (1.4 * at + 1.03, 0.5), (1.4 * at + 1.37, 0.5))
    if is_warm:
        ax.plot([0.5, 0.5, 4.7], [1, 1.5, 1.5], color=Colour.GREY, lw=1)
        arrow(ax, (4.7, 1.5), (4.7, 1))
    news = "a hit: this source has been seen before" if is_warm else "a miss: do it all"
    write(ax, 2.6, 1.85 if is_warm else 1.4, news)
    ax.set(xlim=(-0.1, 6.7), ylim=(2.1, -0.1))
    ax.set_axis_off()


def pipeline_cache(quick: bool) -> Sweep:
    """One launch of a growing size, with its pipeline cached and with it compiled again."""
    x, kernel = square_noise(quick).reshape(-1), builtin("lessons/scale")

    def launch(y: Tensor, n: int, cache: str) -> None:
        if cache == "cold":
            clear_cache()
        kernel(x, y, n=n, factor=2.0, threads=folded(n))

    space = {
        "n": [10**power for power in range(2, 9) if 10**power <= x.size],
        "cache": ["warm", "cold"],
    }
    return checked_on_device(launch, space, lambda n, cache: 2 * x[:n], x.shape, "y = 2x", quick)
