"""Lesson 4: sectors of global memory, banks of workgroup memory, and transposes."""

import math
from collections.abc import Callable, Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from gpulab.checker.batch import WARP
from gpulab.checker.traffic import BANKS, SECTOR_FLOATS
from gpulab.core.tensor import Tensor
from gpulab.display.diagram import arrow, bare_ticks, canvas, cells, grid, tint, write
from gpulab.display.style import Colour, Plot, styled
from gpulab.lessons.shared_sweeps import checked_on_device, folded, square_noise
from gpulab.perf.sweep import Sweep
from gpulab.runtime.kernel import builtin


def draw_sectors(figure: Figure, indices: np.ndarray) -> None:
    """The floats that one warp asks for, in the first thousand or so of a buffer."""
    figure.set_figheight(2.0)
    ax, rows, cols = figure.subplots(), 8, 16 * SECTOR_FLOATS
    _draw_fetched(ax, indices, rows, cols, "One warp's load")
    ax.set(xlabel=f"the buffer, {cols} floats to a line", ylabel="index")
    ax.set_yticks(range(0, rows, 2), map(str, range(0, rows * cols, 2 * cols)))


def plot_sectors(patterns: Mapping[str, np.ndarray]) -> Figure:
    """Under each title, the floats that a warp asks for, along one line of memory."""
    cols = (
        max(indices.max() for indices in patterns.values()) // SECTOR_FLOATS + 1
    ) * SECTOR_FLOATS
    with styled():
        figure = Plot((8.0, 0.58 * len(patterns)), layout="constrained")
        for at, (title, indices) in enumerate(patterns.items(), 1):
            _draw_fetched(figure.add_subplot(len(patterns), 1, at), indices, 1, cols, title)
    return figure


def _draw_fetched(ax: Axes, indices: np.ndarray, rows: int, cols: int, title: str) -> None:
    """The wanted floats in blue, and the rest of their sectors in orange."""
    sectors = np.unique(indices // SECTOR_FLOATS)
    memory = np.zeros((rows * cols // SECTOR_FLOATS, SECTOR_FLOATS))
    memory[sectors] = 1
    memory.flat[indices] = 2
    _memory_map(ax, memory.reshape(rows, cols), tint(Colour.ORANGE, 0.6), SECTOR_FLOATS)
    ax.vlines(np.arange(cols) - 0.5, -0.5, rows - 0.5, "white", lw=0.3)
    used = np.unique(indices).size / (sectors.size * SECTOR_FLOATS)
    ax.set_title(f"{title}: {sectors.size} sectors, {used:.0%} of their floats wanted")
    bare_ticks(ax, [], [])


def plot_tile_turn(side: int = 4) -> Figure:
    """A square on its way from x through a tile to y, coloured by its rows in x."""
    figure, (ax,) = canvas(7.6, 2.5)
    square = np.arange(side * side).reshape(side, side)
    tile, y = 2 * side + 4, 3 * side + 8  # The left edges of the tile and of y.
    for left, name in ((0, "x"), (y, "y")):
        cells(ax, grid(2 * side, 2 * side, left), Colour.PALE)
        write(ax, left + side, -0.6, f"{name}, in global memory")
    write(ax, tile + side / 2, side / 2 - 0.6, "tile, in workgroup memory")
    for left, top, values in ((side, 0, square), (tile, side / 2, square), (y, side, square.T)):
        colours = [tint(value // side) for value in values.flat]
        cells(ax, grid(side, side, left, top), colours, values.ravel(), size=7)
    arrow(ax, (2 * side + 0.3, side * 0.7), (tile - 0.3, side))
    arrow(ax, (tile + side + 0.3, side), (y - 0.3, side * 1.3))
    write(ax, 2 * side + 2, side * 1.4, "load a row,\nput it in\na row")
    write(ax, y - 2, side * 1.7, "take a column,\nstore it as\na row")
    ax.set(xlim=(0, y + 2 * side), ylim=(2 * side, -1.2), aspect="equal")
    return figure


def draw_banks(ax: Axes, tile: int, padding: int) -> None:
    """Where a padded tile lies in the banks, and the cells that the first warp reads from it."""
    length = tile + padding
    memory = np.zeros(max(math.ceil(tile * length / BANKS), 8) * BANKS)
    memory[: tile * length].reshape(tile, length)[:, :tile] = 1
    memory[_column_reads(tile, padding)] = 2
    _memory_map(ax, memory.reshape(-1, BANKS), tint(Colour.BLUE, 0.25), 1)
    ax.set_title("The tile in memory, and what one warp reads (dark)")
    ax.set(xlabel="bank", ylabel="line of 32 floats")
    bare_ticks(ax, [0, 8, 16, 24, 31], range(0, memory.size // BANKS, 8))


def draw_queues(ax: Axes, tile: int, padding: int) -> None:
    """How many of that warp's lanes wait at each bank."""
    queues = np.bincount(_column_reads(tile, padding) % BANKS, minlength=BANKS)
    ax.bar(range(BANKS), queues, color=Colour.BLUE if queues.max() == 1 else Colour.RED)
    ax.set_title(f"The longest queue sets the passes: {queues.max()}")
    ax.set(xlim=(-1, BANKS), ylim=(0, WARP), xlabel="bank", ylabel="lanes waiting")
    ax.set(xticks=[0, 8, 16, 24, 31], yticks=[1, 8, 16, 24, 32])


def _column_reads(tile: int, padding: int) -> np.ndarray:
    """The flat index of `tile[t.x][t.y]` for each lane of the first warp."""
    y, x = np.divmod(np.arange(min(WARP, tile * tile)), tile)
    return x * (tile + padding) + y


def _memory_map(ax: Axes, kinds: np.ndarray, middle: str, cell_width: int) -> None:
    """Kinds 0, 1 and 2 in grey, `middle` and blue, ruled into cells."""
    rows, cols = kinds.shape
    colours = ListedColormap([Colour.PALE, middle, Colour.BLUE])
    ax.imshow(kinds, colours, vmin=0, vmax=2, aspect="auto", interpolation="nearest")
    ax.hlines(np.arange(rows) - 0.5, -0.5, cols - 0.5, "white", lw=1.2 if rows < 20 else 0.4)
    columns = np.arange(0, cols, cell_width) - 0.5
    ax.vlines(columns, -0.5, rows - 0.5, "white", lw=3 if cell_width > 1 else 0.4)


def stride(quick: bool) -> Sweep:
    """The same floats, read further and further apart."""
    x = square_noise(quick)

    def unzip(y: Tensor, stride: int) -> None:
        kernel = builtin("lessons/unzip", stride=stride)
        kernel(x, y, records=x.size // stride, threads=folded(x.size))

    return checked_on_device(
        unzip,
        {"stride": [1, 3] if quick else [1, 2, 3, 4, 8, 16, 32]},
        lambda stride: x.reshape(-1, stride).T,
        x.shape,
        f"{x.size:,} floats",
        quick,
        bytes=8 * x.size,
    )


def transpose_tile(quick: bool) -> Sweep:
    """A transpose through tiles of each size, with and without padding."""
    x = square_noise(quick)
    space = {"tile": [8] if quick else [4, 8, 16, 32], "padding": [0, 1, 2]}
    return _transposes(x, lambda y, tile, padding: _tiled(x, y, tile, padding), space, quick)


def transpose_kernels(quick: bool) -> Sweep:
    """The direct transpose, the tiled one and the padded one."""
    x = square_noise(quick)
    side = x.shape[0]

    def transpose(y: Tensor, kernel: str) -> None:
        if kernel == "direct":
            builtin("lessons/transpose_direct")(x, y, rows=side, cols=side, threads=(side, side))
        else:
            _tiled(x, y, tile=32, padding=int(kernel == "padded"))

    return _transposes(x, transpose, {"kernel": ["direct", "tiled", "padded"]}, quick)


def _tiled(x: Tensor, y: Tensor, tile: int, padding: int) -> None:
    side = x.shape[0]
    kernel = builtin("lessons/transpose_tiled", tile=tile, padding=padding)
    kernel(x, y, rows=side, cols=side, workgroups=(side // tile, side // tile))


def _transposes(x: Tensor, launch: Callable[..., None], space: dict, quick: bool) -> Sweep:
    turned, description = x.T, "×".join(map(str, x.shape))
    return checked_on_device(
        launch, space, lambda **_: turned, x.shape, description, quick, bytes=8 * x.size
    )
