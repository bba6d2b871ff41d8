"""Lesson 3: timing a kernel, and whether bytes or arithmetic limit it."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gpulab.core.tensor import Tensor
from gpulab.display.diagram import arrow, canvas, cells, set_title, tint
from gpulab.display.style import Colour
from gpulab.lessons.shared_pictures import draw_time_bars, plot_timelines
from gpulab.lessons.shared_sweeps import checked_on_device, folded, square_noise
from gpulab.perf.sweep import Sweep
from gpulab.runtime.kernel import builtin


def plot_stopwatches() -> Figure:
    """A stopwatch that stops when the launch returns, and one that waits for the kernel."""
    launch, kernel = (0, 1.5, "launch"), (2.5, 12, "kernel")
    return plot_timelines(
        {
            "Without gl.sync()": ([launch], [kernel]),
            "With gl.sync()": ([launch, (1.5, 14, "wait")], [kernel]),
        },
        stopwatch=True,
    )


def plot_fusion(steps: Sequence[str]) -> Figure:
    """The trips to memory that these steps make as a kernel each, and as one kernel."""
    figure, axes = canvas(7.6, 1.8, panels=2)
    for ax, kernels in zip(axes, (steps, [", ".join(steps)]), strict=True):
        width = len(steps) / len(kernels)
        lefts = np.arange(len(kernels)) * width
        cells(ax, [(x + 0.05, 0) for x in lefts], tint(Colour.BLUE), kernels, width=width - 0.1)
        cells(ax, [(0.05, 2)], tint(Colour.ORANGE), ["memory"], width=len(steps) - 0.1)
        for left in lefts:
            arrow(ax, (left + 0.25, 1.95), (left + 0.25, 1.05))
            arrow(ax, (left + width - 0.25, 1.05), (left + width - 0.25, 1.95))
        name = "A kernel for each step" if len(kernels) > 1 else "One fused kernel"
        set_title(ax, f"{name}: {2 * len(kernels)} trips")
        ax.set(xlim=(0, len(steps) + 0.1), ylim=(3, -0.1))
    return figure


def draw_limits(ax: Axes, memory: float, arithmetic: float) -> None:
    """The seconds that a kernel's bytes need and that its FLOPs need. The longer is the limit."""
    colours = [Colour.BLUE, tint(Colour.BLUE, 0.25)]
    is_memory = memory > arithmetic
    draw_time_bars(
        ax, {"bytes": memory, "FLOPs": arithmetic}, colours if is_memory else colours[::-1]
    )
    ax.set_title(f"The least time for each: {'memory' if is_memory else 'compute'}-bound")


def work_per_byte(quick: bool) -> Sweep:
    """More and more arithmetic on the same bytes."""
    x, keep = square_noise(quick), 255 / 256

    def decay(y: Tensor, steps: int) -> None:
        kernel = builtin("lessons/decay", steps=steps)
        kernel(x, y, n=x.size, keep=keep, gain=1 - keep, threads=folded(x.size // 4))

    return checked_on_device(
        decay,
        {"steps": [2**power for power in range(2 if quick else 10)]},
        lambda steps: 1 + (x - 1) * keep**steps,
        x.shape,
        f"{x.size:,} floats",
        quick,
        flops=lambda steps: 2 * steps * x.size,
        bytes=8 * x.size,
    )
