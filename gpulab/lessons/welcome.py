"""Lesson 0: a loop beside a launch, and workgroups that fill their warps or do not."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gpulab.checker.batch import WARP
from gpulab.core.creation import empty
from gpulab.core.tensor import Tensor
from gpulab.display.diagram import arrow, bare_ticks, canvas, cells, grid, set_title, tint, write
from gpulab.display.style import Colour
from gpulab.lessons.shared_sweeps import checked_on_device
from gpulab.perf.sizing import benchmark_size
from gpulab.perf.sweep import Sweep
from gpulab.runtime.kernel import builtin


def plot_loop_and_launch(n: int = 8) -> Figure:
    """One worker that visits `n` elements in turn, beside `n` threads that take one each."""
    figure, (loop, launch) = canvas(7.2, 2.1, panels=2)
    names = [f"i={i}" for i in range(n)]
    cells(loop, [(i, i) for i in range(n)], tint(Colour.BLUE), names)
    cells(launch, grid(1, n), [tint(i) for i in range(n)], names)
    set_title(loop, "A loop: one worker, one element after another")
    set_title(launch, "A kernel: a thread for each element")
    for ax in (loop, launch):
        arrow(ax, (-0.3, 0), (-0.3, n))
        write(ax, -0.65, n / 2, "time", rotation=90)
        ax.set(xlim=(-0.9, n + 0.1), ylim=(n + 0.2, -0.2))
    return figure


def draw_fractal(ax: Axes, result: np.ndarray) -> None:
    """Counts of steps as colours. Points that never flew away are black."""
    ax.imshow(np.sqrt(np.where(result < result.max(), result, 0)), cmap="magma")
    ax.set_title(f"{result.size:,} pixels, a thread for each")
    ax.set_axis_off()


def draw_warps(ax: Axes, workgroup_size: int) -> None:
    """The first warps of a launch, with a colour for each workgroup and idle lanes left grey."""
    warps, each = 12, math.ceil(workgroup_size / WARP)
    places = [(lane, warp) for warp in range(warps) for lane in range(WARP)]
    colours = [
        tint(warp // each, 0.9) if warp % each * WARP + lane < workgroup_size else Colour.PALE
        for lane, warp in places
    ]
    cells(ax, np.subtract(places, 0.5), colours)
    ax.set_title(
        f"Warps, coloured by workgroup: {workgroup_size / (each * WARP):.0%} of lanes work"
    )
    ax.set(xlim=(-0.5, WARP - 0.5), ylim=(warps - 0.5, -0.5), xlabel="lane", ylabel="warp")
    bare_ticks(ax, [0, 8, 16, 24, 31], range(0, warps, 4))


def workgroup_size(quick: bool) -> Sweep:
    """The Mandelbrot set, with warps that are nearly empty and warps that are full."""
    rows = benchmark_size(quick, 24, 6144, h100_seconds=0.032, power=2)
    cols, steps = rows * 4 // 3, 8 if quick else 64

    def paint(y: Tensor, workgroup_size: int) -> None:
        kernel = builtin("lessons/mandelbrot", workgroup_size=workgroup_size)
        kernel(y, rows=rows, cols=cols, steps=steps, threads=(cols, rows))

    # Rounding changes the counts, so the reference is this kernel's own picture, not NumPy's.
    picture = empty((rows, cols))
    paint(picture, 64)
    sizes = [8, 64] if quick else [1, 2, 4, 8, 16, 32, 64, 128, 256, 2048]
    space = {"workgroup_size": sizes}
    return checked_on_device(
        paint, space, lambda **_: picture, (rows, cols), f"{rows}×{cols} pixels", quick
    )
