"""A picture of how a matmul's work is shared among workgroups and threads."""

import math
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gpulab.display.diagram import box, legend
from gpulab.display.style import Colour, Plot, styled
from gpulab.errors import ArgumentError
from gpulab.ops import ladder
from gpulab.ops.checks import whole_number

__all__ = ["plot_tiling"]

_MOST_GRID_LINES = 64


def plot_tiling(
    ax: Axes | None = None,
    kernel: str = "tiled",
    shape: tuple[int, int, int] | None = None,
    **settings: Any,
) -> Figure | None:
    """Draw what one workgroup of `gl.matmul(a, b, kernel=kernel, **settings)` reads and writes.

    `shape` is (m, n, k), by default four tiles each way. Without `ax`, a new figure is returned.

    >>> explore(fn, space, picture=lambda ax, tile: plot_tiling(ax, tile=tile, shape=(96, 96, 96)))
    """
    rung = ladder.configure(kernel, settings)
    shape = (4 * max(rung.rows, rung.columns),) * 3 if shape is None else shape
    if not isinstance(shape, tuple | list) or len(shape) != 3:
        raise ArgumentError(f"plot_tiling: shape is (m, n, k), not {shape!r}.")
    m, n, k = (whole_number("plot_tiling", "shape", size, 1) for size in shape)
    with styled():
        figure = None if ax else Plot((4, 4), layout="constrained")
        _draw(figure.subplots() if figure else ax, rung, m, n, k)
    return figure


def _draw(ax: Any, rung: ladder.Rung, m: int, n: int, k: int) -> None:
    """A lies left of C and B above it, so that a row and a column meet at their product."""
    depth, block = rung.depth, rung.thread_tile
    (top, height), (left, width) = _second(m, rung.rows), _second(n, rung.columns)
    gap = (max(m, n) + k) / 40
    start = -k - gap  # The x of A's left edge, and the y of B's top edge.

    matrices = [
        ("A", start, 0, k, m, depth or k, rung.rows),
        ("B", 0, start, n, k, rung.columns, depth or k),
        ("C", 0, 0, n, m, rung.columns, rung.rows),
    ]
    for name, x, y, across, down, step_x, step_y in matrices:
        box(ax, x, y, across, down, Colour.PALE, ec=Colour.GREY, lw=0.6)
        if max(across / step_x, down / step_y) <= _MOST_GRID_LINES:
            thin = {"colors": "white", "lw": 0.7 if across / step_x <= 16 else 0.35, "zorder": 2}
            ax.vlines([x + at for at in range(step_x, across, step_x)], y, y + down, **thin)
            ax.hlines([y + at for at in range(step_y, down, step_y)], x, x + across, **thin)
        ax.text(x + across - gap / 2, y + down - gap / 2, name, ha="right", va="bottom", size=11)

    box(ax, start, top, k, height, Colour.SKY, alpha=0.45)
    box(ax, left, start, width, k, Colour.SKY, alpha=0.45)
    if depth:
        at, length = _second(k, depth)
        box(ax, start + at, top, length, height, Colour.BLUE)
        box(ax, left, start + at, width, length, Colour.BLUE)
    box(ax, left, top, width, height, Colour.ORANGE)
    one_thread = min(block[1], width), min(block[0], height)
    box(ax, left, top, *one_thread, Colour.INK, ec=Colour.INK, lw=1.2, zorder=3)

    key = {"one workgroup": Colour.ORANGE, "one thread": Colour.INK, "all it reads": Colour.SKY}
    if depth:
        key["its tiles now"] = Colour.BLUE
    legend(ax, key, loc="upper left")
    threads = math.prod(rung.threads)
    reuse = 2 * rung.rows * rung.columns / (rung.rows + rung.columns) if depth else 1
    uses = "once" if reuse == 1 else f"{reuse:.3g} times"
    ax.set_title(f"{threads:,} threads; a load is used {uses}", size=8.5)
    ax.set(xlim=(start - gap / 4, n + gap / 4), ylim=(m + gap / 4, start - gap / 4), aspect="equal")
    ax.set_axis_off()


def _second(size: int, tile: int) -> tuple[int, int]:
    """Where the second tile along a side starts, or the only one, and how much of it is inside."""
    start = tile if size > tile else 0
    return start, min(tile, size - start)
