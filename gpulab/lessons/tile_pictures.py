"""Diagrams for the lessons on workgroup memory, reductions, matmuls and convolution.

A `plot_` function returns a figure. A `draw_` function draws on the Axes that `explore` gives it.
"""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from numpy.lib.stride_tricks import sliding_window_view

from gpulab.checker.batch import WARP
from gpulab.checker.traffic import SECTOR_FLOATS
from gpulab.display.diagram import arrow, box, canvas, legend, matrix, subplots, write
from gpulab.display.style import Colour, styled
from gpulab.words import counted

__all__ = [
    "draw_busy_threads", "draw_halo", "draw_image", "draw_launches", "draw_outer_product",
    "draw_taps", "draw_warp_loads", "plot_barrier", "plot_errors", "plot_images", "plot_memories",
    "plot_pipeline", "plot_row_and_column", "plot_scan", "plot_scatter_and_gather", "plot_sliding",
    "plot_tile_walk", "plot_tree", "plot_two_jobs", "plot_unfolding", "sample_image",
    "scrambled_factors",
]  # fmt: skip

# Light enough to write on. Inputs are blue and results orange throughout.
_INPUT, _RESULT, _WEIGHT, _IDLE = "#b3ddf5", "#f7d48a", "#a6ddce", Colour.PALE


def sample_image(side: int) -> np.ndarray:
    """A square test card, with values from 0.1 to 1: flat shapes, thin rings, stripes and dots."""
    y, x = np.mgrid[:side, :side] / side
    image = 0.1 + 0.15 * y
    image[np.hypot(x - 0.27, y - 0.27) < 0.18] = 0.9
    image[abs(x - 0.73) + abs(y - 0.73) < 0.21] = 0.7
    image[(abs(x - 0.27) < 0.18) & (abs(y - 0.73) < 0.18) & (x * 14 % 1 < 0.4)] = 0.55
    radius = np.hypot(x - 0.73, y - 0.27)
    image[(radius < 0.2) & (radius * 16 % 1 < 0.18)] = 1
    image[(abs(y - 0.5) < 0.008) & (x * 10 % 1 > 0.42) & (x * 10 % 1 < 0.58)] = 1
    return image.astype(np.float32)


def scrambled_factors(side: int) -> tuple[np.ndarray, np.ndarray]:
    """Two matrices that look like noise, and whose product is `sample_image(side)`."""
    rng = np.random.default_rng(0)
    # A Hartley matrix is a rotation, and stays one when it is shuffled and columns change sign.
    angles = 2 * np.pi / side * np.outer(rng.permutation(side), rng.permutation(side))
    rotation = (np.cos(angles) + np.sin(angles)) * rng.choice([-1, 1], side) / np.sqrt(side)
    return sample_image(side) @ rotation.T, rotation


def plot_images(images: Mapping[str, Any]) -> Figure:
    """Matrices side by side, each under its title."""
    figure, axes = canvas(min(2.6 * len(images), 8.6), 2.6, len(images))
    for ax, (title, image) in zip(axes, images.items(), strict=True):
        draw_image(ax, image, title)
    return figure


def draw_image(ax: Axes, image: Any, title: str) -> None:
    """A matrix in colour. All with values from 0 to 1 share one scale, so they can be compared."""
    is_picture = 0 <= np.min(image) <= np.max(image) <= 1
    ax.imshow(np.squeeze(image), cmap="viridis", norm=Normalize(0, 1) if is_picture else None)
    ax.set_title(title)
    ax.set_axis_off()


def plot_memories() -> Figure:
    """The three places where a kernel can keep a value, and who can see each."""
    figure, (ax,) = canvas(8.2, 2.3)
    for number, left in enumerate((0, 9)):
        ax.add_patch(Rectangle((left, 0), 8.4, 4, fill=False, ec=Colour.GREY, ls="--"))
        write(ax, left + 4.2, -0.4, f"workgroup {number}")
        for thread in range(4):
            box(ax, left + 0.3 + 2 * thread, 0.3, 1.8, 1.2, _RESULT, f"thread {thread}")
            arrow(ax, (left + 1.2 + 2 * thread, 1.5), (left + 1.2 + 2 * thread, 2.5), "<->")
        box(ax, left + 0.3, 2.5, 7.8, 1.2, _WEIGHT, "var<workgroup>")
        arrow(ax, (left + 4.2, 4), (left + 4.2, 5.4), "<->")
    box(ax, 0, 5.4, 17.4, 1.3, _INPUT, "var<storage>")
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
            box(ax, start, warp, 2, 0.8, _RESULT, "writes")
            if reads > start + 2:
                box(ax, start + 2, warp, reads - start - 2, 0.8, _IDLE, "waits")
            box(ax, reads, warp, 2.6, 0.8, _INPUT, "reads all")
            if reads < all_written:
                write(ax, reads + 2.7, warp + 0.4, "too soon!", ha="left", color=Colour.RED)
        if has_barrier:
            ax.vlines(all_written, -0.15, 2.95, Colour.INK, lw=2.5)
        _time_axis(ax, 8, 3.2)
        ax.set(xlim=(-1.5, 8.2), ylim=(3.8, -0.2))
        ax.set_title("With a barrier" if has_barrier else "Without a barrier")
    return figure


def draw_halo(ax: Axes, tile: int, halo: int) -> None:
    """The pixels that one workgroup of a stencil loads, and the square that one thread reads."""
    span = tile + 2 * halo
    colours = np.full((span, span), _INPUT)
    colours[halo:-halo, halo:-halo] = _RESULT
    colours[halo, halo] = Colour.INK
    matrix(ax, 0, 0, colours)
    ax.add_patch(Rectangle((0, 0), 2 * halo + 1, 2 * halo + 1, fill=False, ec=Colour.INK, lw=1.4))
    _legend(ax, {"tile": _RESULT, "halo": _INPUT, "one thread,\nin its square": Colour.INK})
    ax.set_title(f"{span**2:,} loads for {tile**2:,} pixels: {(span / tile) ** 2:.3g} each")
    _fit(ax)


def plot_tree(values: Sequence[int], neighbours_first: bool = False) -> Figure:
    """A sum by folding in half, or else by adding cells 1 apart, then 2, then 4."""
    count = len(values)
    gaps = [1 << step for step in range(count.bit_length() - 1)]
    if neighbours_first:
        rounds = [(gap, range(0, count, 2 * gap)) for gap in gaps]
    else:
        rounds = [(gap, range(gap)) for gap in reversed(gaps)]
    return _plot_rounds(values, rounds)


def plot_scan(values: Sequence[int]) -> Figure:
    """A running sum in which every cell adds the cell 1 to its left, then 2, then 4."""
    gaps = [1 << step for step in range((len(values) - 1).bit_length())]
    return _plot_rounds(values, [(-gap, range(gap, len(values))) for gap in gaps])


def _plot_rounds(values: Sequence[int], rounds: list[tuple[int, range]]) -> Figure:
    """In each round, each of the cells adds the cell that lies `gap` to its right."""
    figure, (ax,) = canvas(7, 0.6 * (len(rounds) + 1))
    row = np.array(values)
    matrix(ax, 0, 0, np.full((1, row.size), _INPUT), row)
    for number, (gap, cells) in enumerate(rounds, 1):
        top, colours = 2 * number, np.full((1, row.size), _IDLE)
        row[cells] += row[np.add(cells, gap)]
        colours[0, cells] = _RESULT
        matrix(ax, 0, top, colours, row)
        for cell in cells:
            ax.plot([cell + 0.5] * 2, [top - 1, top], color=Colour.GREY, lw=0.7)
            ax.plot([cell + gap + 0.5, cell + 0.5], [top - 1, top], color=Colour.BLUE, lw=0.9)
        adding = f"{len(cells)} thread{'s add' if len(cells) > 1 else ' adds'}"
        write(ax, row.size + 0.3, top + 0.5, f"gap {abs(gap)}: {adding}", ha="left")
    ax.set(xlim=(0, row.size * 1.3), ylim=(2 * len(rounds) + 1.1, -0.1))
    return figure


def draw_busy_threads(ax: Axes, workgroup_size: int, items: int) -> None:
    """How many of a workgroup's threads have work at each step of a block's sum."""
    folds = [workgroup_size >> step for step in range(1, workgroup_size.bit_length())]
    busy = [workgroup_size] * items + folds
    edges = np.arange(len(busy) + 1)
    ax.stairs([workgroup_size] * len(busy), edges, fill=True, color=_IDLE, label="idle")
    ax.stairs(busy[:items], edges[: items + 1], fill=True, color=Colour.SKY, label="loading")
    ax.stairs(folds, edges[items:], fill=True, color=Colour.ORANGE, label="in the tree")
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), handlelength=0.8)
    ax.set(xlabel="step", ylabel="threads", xlim=(0, len(busy)), ylim=(0, workgroup_size))
    ax.locator_params(integer=True, nbins=5)
    ax.set_title(
        f"One workgroup: its threads are busy {np.mean(busy) / workgroup_size:.0%} of the time"
    )


def draw_launches(ax: Axes, length: int, block: int) -> None:
    """How many values are left of `length` after each launch that sums them a `block` at a time."""
    left = [length]
    while left[-1] > 1:
        left.append(math.ceil(left[-1] / block))
    names = ["at first", *(f"launch {number}" for number in range(1, len(left)))]
    bars = ax.barh(names, np.log10(left) + 0.1, color=Colour.SKY)
    ax.bar_label(bars, [f"{count:,}" for count in left], padding=3)
    ax.set(xticks=[], xlabel="values left, log scale", title=f"Blocks of {block:,}")
    ax.margins(x=0.22)
    ax.invert_yaxis()


@styled()
def plot_errors(lengths: Sequence[int], errors: Mapping[str, Sequence[float]]) -> Figure:
    """The relative error of each way of summing, against the length of the sum."""
    figure, (ax,) = subplots(5, 2.6)
    for marker, (name, error) in zip(itertools.cycle("os"), errors.items()):
        ax.loglog(lengths, error, marker=marker, label=name)
    ax.set(xlabel="elements added", ylabel="relative error")
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.yaxis.set_major_formatter("{x:.0e}")
    ax.minorticks_off()
    ax.legend()
    return figure


def plot_row_and_column() -> Figure:
    """One element of a matrix product, with the row and the column that make it."""
    figure, (ax,) = canvas(3.8, 3)
    m, n, k = 5, 7, 4
    a, b, c = (np.full(shape, _IDLE) for shape in ((m, k), (k, n), (m, n)))
    a[2], b[:, 3], c[2, 3] = Colour.SKY, Colour.SKY, Colour.ORANGE
    _product(ax, a, b, c, ("A: m × k", "B: k × n", "C: m × n"))
    arrow(ax, (-0.5, 2.5), (3, 2.5))
    arrow(ax, (3.5, -0.5), (3.5, 2))
    _fit(ax)
    return figure


def draw_warp_loads(ax: Axes, kernel: str, workgroup_size: tuple[int, int]) -> None:
    """Where a warp of one of the first two rungs lies in C, and what it loads in one turn."""
    x, y = workgroup_size
    along_x = min(x, WARP)
    along_y = min(y, WARP // along_x)
    rows, columns = (along_x, along_y) if kernel == "naive" else (along_y, along_x)
    sectors = math.ceil(columns / SECTOR_FLOATS)
    a, b, c = (np.full(shape, _IDLE) for shape in ((WARP, 16), (8, WARP), (WARP, WARP)))
    a[:rows, :SECTOR_FLOATS] = b[2, : sectors * SECTOR_FLOATS] = _INPUT
    a[:rows, 2] = b[2, :columns] = Colour.BLUE
    c[:rows, :columns] = Colour.ORANGE
    _product(ax, a, b, c)
    _legend(
        ax,
        {"one warp": Colour.ORANGE, "loaded": Colour.BLUE, "rest of the sector": _INPUT},
        below=True,
    )
    ax.set_title(f"One turn: {rows} + {sectors} sectors for {rows * columns} threads")
    _fit(ax)


def plot_tile_walk(tile: int = 4, steps: int = 3) -> Figure:
    """The pairs of tiles whose products add up to one tile of C."""
    figure, axes = canvas(8.4, 2.9, steps)
    side, middle = tile * steps, slice(tile, 2 * tile)
    for step, ax in enumerate(axes):
        a, b, c = np.full((3, side, side), _IDLE)
        now = slice(step * tile, (step + 1) * tile)
        a[middle] = b[:, middle] = _INPUT
        a[middle, now] = b[now, middle] = Colour.BLUE
        c[middle, middle] = Colour.ORANGE
        _product(ax, a, b, c)
        ax.set_title(f"Step {step + 1}: orange += blue @ blue")
        _fit(ax)
    return figure


def plot_two_jobs(tile: int = 4) -> Figure:
    """The cells of the tiles that one thread writes, and those that it then reads."""
    figure, axes = canvas(6, 2.7, 2)
    titles = "Fetch: a thread writes two cells", "Multiply: it reads a row and a column"
    for ax, title, reads in zip(axes, titles, (False, True), strict=True):
        a, b, c = np.full((3, tile, tile), _IDLE)
        if reads:
            a[1] = b[:, 2] = _INPUT
        a[1, 2] = b[1, 2] = Colour.BLUE
        c[1, 2] = Colour.ORANGE
        _product(ax, a, b, c, ("tile_a", "tile_b", "the threads"))
        ax.set_title(title)
        _fit(ax)
    return figure


def draw_outer_product(ax: Axes, thread_tile: int) -> None:
    """What one thread reads for one k, and the products that it makes of them."""
    side = thread_tile
    a, b, c = np.full((side, 1), _INPUT), np.full((1, side), _INPUT), np.full((side, side), _RESULT)
    _product(ax, a, b, c, ("", "", ""))
    for i in range(side):
        write(ax, -1, i + 0.5, f"a{i}", size=7)
        write(ax, i + 0.5, -1, f"b{i}", size=7)
    _legend(ax, {"read from the tiles": _INPUT, "a thread's sums": _RESULT}, below=True)
    ax.set_title(f"{2 * side} reads for {counted(side**2, 'multiply-add')}")
    ax.set(xlim=(-1.6, max(side, 8)), ylim=(max(side, 8), -1.6), aspect="equal")
    ax.set_axis_off()


def plot_pipeline(steps: int = 4) -> Figure:
    """Fetching and multiplying in turn, and the same with each fetch one step ahead."""
    figure, (ax,) = canvas(8, 2)
    for top, name, period in ((0, "in turn", 2), (2.6, "pipelined", 1)):
        write(ax, -0.1, top + 0.95, name, ha="right", weight="bold")
        for step in range(steps):
            box(ax, step * period, top, 0.97, 0.9, _INPUT, f"fetch {step}")
            box(ax, step * period + 1, top + 1, 0.97, 0.9, _RESULT, f"multiply {step}")
    _time_axis(ax, 2 * steps, 5)
    ax.set(xlim=(-1.1, 2 * steps + 0.1), ylim=(5.8, -0.1))
    return figure


def plot_sliding(signal: Sequence[int], weights: Sequence[int]) -> Figure:
    """The second output of a 1-D convolution: plainly, with a stride, and with a dilation."""
    figure, axes = canvas(8.6, 1.7, 3)
    settings = {"Stride 1, dilation 1": (1, 1), "Stride 2": (2, 1), "Dilation 2": (1, 2)}
    for ax, (title, (stride, dilation)) in zip(axes, settings.items(), strict=True):
        reach = dilation * (len(weights) - 1) + 1
        outputs = sliding_window_view(signal, reach)[::stride, ::dilation] @ weights
        taps = stride + dilation * np.arange(len(weights))
        under, made = np.full((1, len(signal)), _IDLE), np.full((1, outputs.size), _IDLE)
        under[0, taps], made[0, 1] = _INPUT, _RESULT
        matrix(ax, 0, 0, under, signal)
        matrix(ax, 0, 3.6, made, outputs)
        for tap, weight in zip(taps, weights, strict=True):
            box(ax, tap + 0.05, 1.2, 0.9, 1, _WEIGHT, f"×{weight}")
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
    colours, labels = np.full((side, side), _IDLE), np.full((side, side), "", object)
    colours[np.ix_(taps, taps)] = _WEIGHT
    labels[np.ix_(taps, taps)] = [[f"{w:.1g}".replace("0.", ".") for w in row] for row in weights]
    matrix(ax, 0, 0, colours, labels)
    corners = np.arange(0, side - taps[-1], stride)
    ax.plot(*np.meshgrid(corners, corners), "o", ms=2.2, color=Colour.INK)
    ax.set_title("The filter; its corner visits each dot")
    _fit(ax)


def plot_unfolding() -> Figure:
    """A 4×4 image, and the matrix that has one of its 3×3 patches in each column."""
    figure, (ax,) = canvas(7.4, 3.2)
    image = np.array(list("abcdefghijklmnop")).reshape(4, 4)
    patches = sliding_window_view(image, (3, 3)).reshape(4, 9).T
    pixels, a, b, c = (np.full(shape, _IDLE) for shape in ((4, 4), (2, 9), (9, 4), (2, 4)))
    pixels[:3, 1:] = b[:, 1] = _INPUT
    a[0], c[0, 1] = _WEIGHT, _RESULT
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
        matrix(ax, 0, 2.4, np.full((1, 7), _IDLE if scatters else _RESULT))
        for window in range(3):
            box(ax, 2 * window + 1, 0, 1, 1, _RESULT if scatters else _IDLE)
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


def _product(
    ax: Axes, a: np.ndarray, b: np.ndarray, c: np.ndarray, names: Sequence[str] = "ABC"
) -> None:
    """A lies left of C and B above it, so that a row and a column meet at their product."""
    gap = max(0.5, len(c) / 20)
    corners = (-a.shape[1] - gap, 0), (0, -len(b) - gap), (0, 0)
    for (left, top), colours, name in zip(corners, (a, b, c), names, strict=True):
        matrix(ax, left, top, colours)
        right, bottom = left + colours.shape[1], top + len(colours)
        write(ax, right - gap / 3, bottom - gap / 4, name, ha="right", va="bottom", size=10)


def _time_axis(ax: Axes, length: float, y: float) -> None:
    arrow(ax, (0, y), (length, y))
    write(ax, length, y + 0.15, "time", ha="right", va="top", color=Colour.GREY)


def _legend(ax: Axes, key: Mapping[str, str], below: bool = False) -> None:
    if below:
        legend(ax, key, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=len(key))
    else:
        legend(ax, key, loc="center left", bbox_to_anchor=(1, 0.5))


def _fit(ax: Axes) -> None:
    """Show all that was drawn, in square cells, with the first row at the top."""
    drawn = ax.dataLim.padded(0.2)
    ax.set(xlim=(drawn.x0, drawn.x1), ylim=(drawn.y1, drawn.y0), aspect="equal")
    ax.set_axis_off()
