"""Lesson 7: the first three rungs of the matmul ladder."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gpulab.checker.batch import WARP
from gpulab.checker.traffic import SECTOR_FLOATS
from gpulab.display.diagram import Fill, arrow, canvas, colour_key, fit
from gpulab.display.style import Colour
from gpulab.lessons.shared_pictures import draw_product
from gpulab.lessons.shared_sweeps import matmul_sweep
from gpulab.ops.ladder import RUNGS
from gpulab.perf.sweep import Sweep


def plot_row_and_column() -> Figure:
    """One element of a matrix product, with the row and the column that make it."""
    figure, (ax,) = canvas(3.8, 3)
    m, n, k = 5, 7, 4
    a, b, c = (np.full(shape, Fill.IDLE) for shape in ((m, k), (k, n), (m, n)))
    a[2], b[:, 3], c[2, 3] = Colour.SKY, Colour.SKY, Colour.ORANGE
    draw_product(ax, a, b, c, ("A: m × k", "B: k × n", "C: m × n"))
    arrow(ax, (-0.5, 2.5), (3, 2.5))
    arrow(ax, (3.5, -0.5), (3.5, 2))
    fit(ax)
    return figure


def draw_warp_loads(ax: Axes, kernel: str, workgroup_size: tuple[int, int]) -> None:
    """Where a warp of one of the first two rungs lies in C, and what it loads in one turn."""
    x, y = workgroup_size
    along_x = min(x, WARP)
    along_y = min(y, WARP // along_x)
    rows, columns = (along_x, along_y) if kernel == "naive" else (along_y, along_x)
    sectors = math.ceil(columns / SECTOR_FLOATS)
    a, b, c = (np.full(shape, Fill.IDLE) for shape in ((WARP, 16), (8, WARP), (WARP, WARP)))
    a[:rows, :SECTOR_FLOATS] = b[2, : sectors * SECTOR_FLOATS] = Fill.INPUT
    a[:rows, 2] = b[2, :columns] = Colour.BLUE
    c[:rows, :columns] = Colour.ORANGE
    draw_product(ax, a, b, c)
    colour_key(
        ax,
        {"one warp": Colour.ORANGE, "loaded": Colour.BLUE, "rest of the sector": Fill.INPUT},
        below=True,
    )
    ax.set_title(f"One turn: {rows} + {sectors} sectors for {rows * columns} threads")
    fit(ax)


def plot_tile_walk(tile: int = 4, steps: int = 3) -> Figure:
    """The pairs of tiles whose products add up to one tile of C."""
    figure, axes = canvas(8.4, 2.9, steps)
    side, middle = tile * steps, slice(tile, 2 * tile)
    for step, ax in enumerate(axes):
        a, b, c = np.full((3, side, side), Fill.IDLE)
        now = slice(step * tile, (step + 1) * tile)
        a[middle] = b[:, middle] = Fill.INPUT
        a[middle, now] = b[now, middle] = Colour.BLUE
        c[middle, middle] = Colour.ORANGE
        draw_product(ax, a, b, c)
        ax.set_title(f"Step {step + 1}: orange += blue @ blue")
        fit(ax)
    return figure


def plot_two_jobs(tile: int = 4) -> Figure:
    """The cells of the tiles that one thread writes, and those that it then reads."""
    figure, axes = canvas(6, 2.7, 2)
    titles = "Fetch: a thread writes two cells", "Multiply: it reads a row and a column"
    for ax, title, reads in zip(axes, titles, (False, True), strict=True):
        a, b, c = np.full((3, tile, tile), Fill.IDLE)
        if reads:
            a[1] = b[:, 2] = Fill.INPUT
        a[1, 2] = b[1, 2] = Colour.BLUE
        c[1, 2] = Colour.ORANGE
        draw_product(ax, a, b, c, ("tile_a", "tile_b", "the threads"))
        ax.set_title(title)
        fit(ax)
    return figure


def matmul_rungs(quick: bool) -> Sweep:
    """Every rung of the ladder, with its default settings."""
    return matmul_sweep(quick, 4096, 0.27, {"kernel": [*RUNGS][: 3 if quick else None]})


def matmul_workgroups(quick: bool) -> Sweep:
    """The first two rungs, by workgroup size."""
    sizes = [(4, 4)] if quick else [(2, 2), (4, 4), (8, 8), (16, 16), (32, 8), (32, 32)]
    space: dict[str, list] = {"workgroup_size": sizes, "kernel": ["naive", "coalesced"]}
    return matmul_sweep(quick, 2048, 0.1, space)


def matmul_tiles(quick: bool) -> Sweep:
    """The tiled rung, by tile size. No device has the threads for the last."""
    tiles = [8] if quick else [2, 4, 8, 16, 32, 64]
    return matmul_sweep(quick, 2048, 0.11, {"tile": tiles}, kernel="tiled")


def matmul_padding(quick: bool) -> Sweep:
    """The tiled rung with a transposed operand, which is where padding matters."""
    space = {"tile": [8] if quick else [8, 16, 32], "padding": [0, 1]}
    return matmul_sweep(quick, 2048, 0.0071, space, kernel="tiled", transpose_b=True)
