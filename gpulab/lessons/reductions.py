"""Lesson 6: sums by trees and by subgroups, scans, and rounding errors."""

import itertools
import math
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gpulab.core.creation import empty, tensor
from gpulab.core.tensor import Tensor
from gpulab.display.diagram import Fill, canvas, matrix, subplots, write
from gpulab.display.style import Colour, styled
from gpulab.lessons.shared_sweeps import host_noise, lesson_sweep
from gpulab.perf.sizing import benchmark_size
from gpulab.perf.sweep import Sweep
from gpulab.rounding import ceil_div
from gpulab.runtime.kernel import builtin

_MOST_WORKGROUPS_ACROSS = 32768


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
    matrix(ax, 0, 0, np.full((1, row.size), Fill.INPUT), row)
    for number, (gap, cells) in enumerate(rounds, 1):
        top, colours = 2 * number, np.full((1, row.size), Fill.IDLE)
        row[cells] += row[np.add(cells, gap)]
        colours[0, cells] = Fill.RESULT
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
    ax.stairs([workgroup_size] * len(busy), edges, fill=True, color=Fill.IDLE, label="idle")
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


def sum_blocks(quick: bool) -> Sweep:
    """A sum by trees, by workgroup size and elements for each thread."""
    space = {"workgroup_size": [32, 64, 128, 256, 1024], "items": [1, 4, 16, 64]}
    return _sums(quick, {"workgroup_size": [32], "items": [4]} if quick else space)


def sum_subgroups(quick: bool) -> Sweep:
    """A sum by trees and by subgroups."""
    return _sums(
        quick, {"items": [4] if quick else [1, 4, 16, 64], "combine": ["tree", "subgroups"]}
    )


def _sums(quick: bool, space: dict[str, list]) -> Sweep:
    values = host_noise(benchmark_size(quick, 2**13, 2**28, h100_seconds=0.0053))
    whole = tensor(values)

    def total(items: int, workgroup_size: int = 256, combine: str = "tree") -> Tensor:
        shader = "lessons/block_sum" if combine == "tree" else "lessons/block_sum_subgroups"
        kernel, x = builtin(shader, workgroup_size=workgroup_size, items=items), whole
        while x.size > 1:
            blocks = ceil_div(x.size, workgroup_size * items)
            grid = min(blocks, _MOST_WORKGROUPS_ACROSS), ceil_div(blocks, _MOST_WORKGROUPS_ACROSS)
            x = kernel(x, empty(blocks), n=x.size, workgroups=grid)
        return x

    want = values.sum(dtype=np.float64)
    return lesson_sweep(
        total, space, want, bytes=values.nbytes, description=f"{values.size:,} elements"
    )
