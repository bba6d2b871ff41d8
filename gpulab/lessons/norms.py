"""Lesson 10: normalising rows, and what fusing a norm saves."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from gpulab.checker.batch import WARP
from gpulab.core import norms
from gpulab.core.creation import randn
from gpulab.core.tensor import Tensor
from gpulab.display.diagram import subplots
from gpulab.display.style import Colour, styled
from gpulab.lessons.shared_sweeps import (
    Problem,
    add_norm_in_parts,
    checked_then_timed,
    device_noise,
)
from gpulab.perf.sizing import benchmark_size
from gpulab.perf.space import Space
from gpulab.perf.sweep import Sweep
from gpulab.rounding import ceil_div

_CHUNK = 4  # In the library's norms, a thread takes a vec4 of a row at a time.


@styled()
def plot_rows(panels: Mapping[str, np.ndarray]) -> Figure:
    """A panel for each matrix, with a line for each of its rows."""
    figure, axes = subplots(2.8 * len(panels), 2.1, len(panels))
    for ax, (title, matrix) in zip(axes, panels.items(), strict=True):
        for row, style in zip(np.asarray(matrix), ("-", "--", ":") * len(matrix), strict=False):
            ax.plot(row, style, lw=1.3)
        ax.axhline(0, color=Colour.GREY, lw=0.6)
        ax.set(title=title, xlabel="column")
    axes[0].set_ylabel("value")
    return figure


def draw_row_shares(ax: Axes, width: int, workgroup_size: int) -> None:
    """How a workgroup deals out one row of `width` numbers, four at a time."""
    chunks = ceil_div(width, _CHUNK)
    turns = ceil_div(chunks, workgroup_size)
    numbers = np.arange(turns * workgroup_size).reshape(turns, -1)
    shades = np.where(numbers < chunks, numbers % workgroup_size // WARP % 2, 2)
    colours = ListedColormap([Colour.BLUE, Colour.SKY, Colour.PALE])
    extent = (0, workgroup_size, turns, 0)
    ax.imshow(shades, colours, vmin=0, vmax=2, extent=extent, aspect="auto", interpolation="none")
    ax.hlines(range(1, turns), 0, workgroup_size, "white", lw=min(1, 12 / turns))
    idle = f"; {workgroup_size - chunks} have none" if chunks < workgroup_size else ""
    ax.set_title(f"One row: a thread takes {turns * _CHUNK} numbers{idle}")
    ax.set(xlabel="thread (a stripe is a warp)", ylabel="turn (one vec4)", ylim=(max(turns, 4), 0))
    ax.locator_params(integer=True)


def fused_norm(quick: bool) -> Sweep:
    """Add + RMSNorm in seven launches, two and one. The rows hold the same numbers in all."""
    space: Space = {
        "width": [256] if quick else [256, 1024, 4096, 16384],
        "fused": ["nothing", "the norm", "everything"],
        "workgroup_size": [64] if quick else [32, 64, 128, 256, 512],
    }
    size = 1 << 12 if quick else benchmark_size(quick, 1 << 15, 1 << 26, h100_seconds=0.001)
    return checked_then_timed(_norm, space, 2 * max(space["width"]), size, f"{size:,} elements")


def _norm(size: int) -> Problem:
    xs, residuals, weights = device_noise(size, 0), device_noise(size, 1), randn(16384, seed=2)

    def inputs(width: int) -> tuple[Tensor, Tensor, Tensor]:
        return xs.reshape(-1, width), residuals.reshape(-1, width), weights[:width]

    def run(width: int, fused: str, workgroup_size: int) -> Any:
        x, residual, weight = inputs(width)
        if fused == "everything":
            return norms.add_rms_norm(x, residual, weight, workgroup_size=workgroup_size)
        if fused == "the norm":
            total = x + residual
            return norms.rms_norm(total, weight, workgroup_size=workgroup_size), total
        return add_norm_in_parts(x, residual, weight)

    def reference(width: int) -> Any:
        return add_norm_in_parts(*(x.to("cpu") for x in inputs(width)))

    return run, reference
