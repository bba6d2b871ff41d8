"""Lesson 8: register tiles, pipelining, and the tile that suits a size."""

from functools import cache

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gpulab.core.creation import tensor
from gpulab.core.functions import matmul
from gpulab.core.tensor import Tensor
from gpulab.display.diagram import Fill, box, canvas, colour_key, time_axis, write
from gpulab.lessons.shared_pictures import draw_product
from gpulab.lessons.shared_sweeps import CHECKED_ROWS, host_noise, lesson_sweep, matmul_sweep
from gpulab.perf.sizing import benchmark_size
from gpulab.perf.sweep import Sweep
from gpulab.words import counted


def draw_outer_product(ax: Axes, thread_tile: int) -> None:
    """What one thread reads for one k, and the products that it makes of them."""
    side = thread_tile
    a, b, c = (
        np.full((side, 1), Fill.INPUT),
        np.full((1, side), Fill.INPUT),
        np.full((side, side), Fill.RESULT),
    )
    draw_product(ax, a, b, c, ("", "", ""))
    for i in range(side):
        write(ax, -1, i + 0.5, f"a{i}", size=7)
        write(ax, i + 0.5, -1, f"b{i}", size=7)
    colour_key(ax, {"read from the tiles": Fill.INPUT, "a thread's sums": Fill.RESULT}, below=True)
    ax.set_title(f"{2 * side} reads for {counted(side**2, 'multiply-add')}")
    ax.set(xlim=(-1.6, max(side, 8)), ylim=(max(side, 8), -1.6), aspect="equal")
    ax.set_axis_off()


def plot_pipeline(steps: int = 4) -> Figure:
    """Fetching and multiplying in turn, and the same with each fetch one step ahead."""
    figure, (ax,) = canvas(8, 2)
    for top, name, period in ((0, "in turn", 2), (2.6, "pipelined", 1)):
        write(ax, -0.1, top + 0.95, name, ha="right", weight="bold")
        for step in range(steps):
            box(ax, step * period, top, 0.97, 0.9, Fill.INPUT, f"fetch {step}")
            box(ax, step * period + 1, top + 1, 0.97, 0.9, Fill.RESULT, f"multiply {step}")
    time_axis(ax, 2 * steps, 5)
    ax.set(xlim=(-1.1, 2 * steps + 0.1), ylim=(5.8, -0.1))
    return figure


def matmul_registers(quick: bool) -> Sweep:
    """The register rung, by the tiles of a workgroup and of a thread."""
    space = {"tile": [16, 32, 64, 128], "thread_tile": [1, 2, 4, 8]}
    space = {"tile": [16], "thread_tile": [2]} if quick else space
    return matmul_sweep(quick, 4096, 0.19, space, kernel="register", depth=8)


def matmul_sizes(quick: bool) -> Sweep:
    """The top rung's tile against the size of the result, which decides the number of tiles."""
    k = benchmark_size(quick, 32, 8192, h100_seconds=0.011)

    @cache
    def operands(side: int) -> tuple[Tensor, Tensor, np.ndarray]:
        left, right = host_noise(side, k) - np.float32(0.5), host_noise(k, side) - np.float32(0.5)
        return tensor(left), tensor(right), left[-CHECKED_ROWS:] @ right

    def multiply(side: int, tile: int) -> Tensor:
        a, b, _ = operands(side)
        c = matmul(a, b, kernel="pipelined", tile=tile, thread_tile=4 if tile == 32 else 8)
        return c[-CHECKED_ROWS:]

    space = {"side": [512, 1024, 2048, 4096], "tile": [32, 64, 128]}
    return lesson_sweep(
        multiply,
        {"side": [24], "tile": [32]} if quick else space,
        lambda side: operands(side)[2],
        flops=lambda side: 2 * side * side * k,
        description=f"side×side×{k}",
    )
