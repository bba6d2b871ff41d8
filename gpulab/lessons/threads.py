"""Lesson 1: how threads are numbered, and which elements they take."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gpulab.core.creation import arange
from gpulab.core.tensor import Tensor
from gpulab.display.diagram import arrow, bare_ticks, canvas, cells, grid, set_title, tint, write
from gpulab.display.style import Colour
from gpulab.lessons.shared_sweeps import checked_on_device, square_noise
from gpulab.perf.sweep import Sweep
from gpulab.runtime.kernel import builtin


def plot_ids(n: int, workgroup_size: int) -> Figure:
    """Each thread's three ids, above the element that it takes. Spare threads find none."""
    groups = math.ceil(n / workgroup_size)
    ids = np.arange(groups * workgroup_size)
    figure, (ax,) = canvas(7.2, 1.9)
    colours = [tint(i // workgroup_size) for i in ids]
    starts = [(group * workgroup_size, 0) for group in range(groups)]
    cells(ax, starts, colours[::workgroup_size], range(groups), width=workgroup_size)
    cells(ax, grid(1, ids.size, top=1), colours, ids % workgroup_size)
    cells(ax, grid(1, ids.size, top=2), colours, ids)
    cells(ax, grid(1, n, top=3.8), Colour.PALE, [f"x[{i}]" for i in range(n)])
    for i in ids:
        arrow(ax, (i + 0.5, 3.05), (i + 0.5, 3.75), colour=Colour.GREY if i < n else Colour.RED)
    for i in ids[n:]:
        write(ax, i + 0.5, 4.3, "?", color=Colour.RED, weight="bold", size=11)
    names = ["workgroup_id", "local_invocation_id", "global_invocation_id", "memory"]
    for y, name in zip((0.5, 1.5, 2.5, 4.3), names, strict=True):
        write(ax, -0.2, y, name, ha="right")
    ax.set(xlim=(0, ids.size), ylim=(4.9, -0.1))
    return figure


def plot_row_major(rows: int, cols: int) -> Figure:
    """A matrix, and the flat buffer that holds it."""
    figure, (ax,) = canvas(7.6, 1.9)
    flat = range(rows * cols)
    colours, left = [tint(i // cols) for i in flat], cols + 1.6
    cells(ax, grid(rows, cols), colours, flat)
    cells(ax, grid(1, len(flat), left, rows / 2 - 0.5), colours, flat)
    for row in range(rows):
        write(ax, -0.15, row + 0.5, f"row {row}", ha="right")
        write(ax, left + (row + 0.5) * cols, rows / 2 - 0.85, f"row {row}")
    for col in range(cols):
        write(ax, col + 0.5, -0.35, f"col {col}", size=7.5)
    arrow(ax, (cols + 0.3, rows / 2), (left - 0.3, rows / 2))
    write(ax, left + len(flat) / 2, rows / 2 + 1.1, f"i = row * {cols} + col", family="monospace")
    ax.set(xlim=(0, left + len(flat)), ylim=(rows, -0.7), aspect="equal")
    return figure


def landscape(rows: int, cols: int) -> np.ndarray:
    """A grey image of a sun over hills, at any size, with values from 0 to 1."""
    down, across = np.ogrid[0 : 1 : rows * 1j, 0 : 1 : cols * 1j]
    from_sun = np.hypot((across - 0.62) * cols / rows, down - 0.33)
    image = np.where(from_sun < 0.13, 1, 0.55 + 0.3 * down + 0.25 * np.exp(-5 * from_sun))
    for hill, shade in enumerate((0.55, 0.4, 0.25)):
        waves = np.sin((7 - hill) * across + 2.5 * hill + 3) + 0.3 * np.sin(19 * across + hill)
        image = np.where(down > 0.52 + 0.16 * hill + 0.07 * waves, shade, image)
    return image.astype(np.float32)


def plot_images(**images: Any) -> Figure:
    """Grey or colour images side by side, each under its keyword."""
    figure, axes = canvas(3.2 * len(images), 2.4, panels=len(images))
    for ax, (name, image) in zip(axes, images.items(), strict=True):
        draw_image(ax, np.asarray(image))
        set_title(ax, f"{name}, of shape {image.shape}")
    return figure


def draw_image(ax: Axes, result: np.ndarray) -> None:
    """A grey or colour image with values from 0 to 1."""
    ax.imshow(result.clip(0, 1), cmap="gray", vmin=0, vmax=1)
    ax.set_title(f"The result, of shape {result.shape}")
    ax.set_axis_off()


def draw_workgroups(ax: Axes, shape: tuple[int, int], width: int, height: int) -> None:
    """The workgroups that cover a landscape of this `shape`, with spare threads in orange."""
    rows, cols = shape
    down, across = math.ceil(rows / height), math.ceil(cols / width)
    bottom, right = down * height, across * width
    cells(ax, [(0, 0)], tint(Colour.ORANGE, 0.7), width=right, height=bottom)
    ax.imshow(landscape(rows, cols), "gray", vmin=0, vmax=1, extent=(0, cols, rows, 0), zorder=2)
    lines: Any = {"color": Colour.BLUE, "lw": 0.3 if width * height < 16 else 1, "zorder": 3}
    ax.hlines(np.arange(down + 1) * height, 0, right, clip_on=False, **lines)
    ax.vlines(np.arange(across + 1) * width, 0, bottom, clip_on=False, **lines)
    spare = 1 - rows * cols / (bottom * right)
    ax.set_title(f"{across * down:,} workgroups; {spare:.0%} of threads spare (orange)")
    ax.set(xlim=(0, max(right, 64)), ylim=(max(bottom, 32), 0))
    ax.set(xlabel="id.x, the column", ylabel="id.y, the row")
    bare_ticks(ax, range(0, 65, 16), range(0, 33, 16))


def plot_broadcast(rows: int = 3, cols: int = 5, row: int = 1, col: int = 3) -> Figure:
    """The sum of a column and a row, and the cells that one thread touches."""
    figure, (ax,) = canvas(7.2, 1.7)
    own = {"a": lambda r, c: (r, 0), "b": lambda r, c: (0, c), "y": lambda r, c: (r, c)}
    captions = ["a[row]", "b[col]", "y[row * cols + col]"]
    for at, (name, stored) in enumerate(own.items()):
        left, places = at * (cols + 1.4), list(np.ndindex(rows, cols))
        strengths = [
            0.8 if cell == stored(row, col) else 0.35 if cell == stored(*cell) else 0.08
            for cell in places
        ]
        indices = {
            "a": [r for r, _ in places],
            "b": [c for _, c in places],
            "y": range(len(places)),
        }
        colours = [tint(at, strength) for strength in strengths]
        cells(ax, grid(rows, cols, left), colours, indices[name])
        write(ax, left + cols / 2, -0.45, captions[at], family="monospace")
    for at, sign in enumerate("+=", 1):
        write(ax, at * (cols + 1.4) - 0.7, rows / 2, sign, size=14)
    ax.set(xlim=(0, 3 * cols + 2.8), ylim=(rows, -0.9), aspect="equal")
    return figure


def workgroup_shape(quick: bool) -> Sweep:
    """An image filter, with workgroups that are wide and workgroups that are tall."""
    x = square_noise(quick, h100_seconds=0.091)
    side = x.shape[0]
    offsets = arange(side) / side - 0.5
    squares = offsets * offsets
    lit = x / (1 + 6 * (squares.reshape(side, 1) + squares))

    def light(y: Tensor, width: int, height: int) -> None:
        kernel = builtin("lessons/spotlight", width=width, height=height)
        kernel(x, y, rows=side, cols=side, threads=(side, side))

    space = {"width": [1, 4, 8, 16, 32, 64], "height": [1, 4, 8, 16, 32]}
    if quick:
        space = {"width": [4, 16], "height": [8]}
    return checked_on_device(light, space, lambda **_: lit, x.shape, f"{side}×{side} pixels", quick)
