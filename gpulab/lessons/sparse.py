"""Lesson 19: sparse formats, rows of unequal length, and a search as it spreads."""

import math
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gpulab.browser.problems import Larger, Problem
from gpulab.checker.batch import WARP
from gpulab.core.creation import empty, tensor
from gpulab.core.tensor import Tensor
from gpulab.display.diagram import Fill, canvas, colour_key, fit, matrix, set_title, tint, write
from gpulab.display.style import Colour
from gpulab.lessons.shared_sweeps import host_noise, kernel_sweep
from gpulab.lessons.sparse_data import PADDING, UNSEEN, Graph, Matrix, owners, skewed_matrix
from gpulab.perf.sizing import benchmark_size, fitting_size
from gpulab.perf.sweep import Sweep
from gpulab.runtime.kernel import builtin

_WARPS_DRAWN, _TURNS_DRAWN = 4, 16
_FEWEST_ROWS, _MOST_ROWS = 2**11, 2**18  # Teams of 32 for more rows would not fit one axis.
_H100_SECONDS = 0.0006  # The slowest setting.


def plot_csr(sparse: Matrix) -> Figure:
    """A small matrix in full and in CSR, with a colour for each row."""
    figure, (whole, packed) = canvas(7.5, 1.9, 2)
    _draw_in_full(whole, sparse)
    colours = np.array([[tint(row) for row in owners(sparse.starts)]])
    _draw_array(packed, "values", 0, colours, [f"{value:g}" for value in sparse.values])
    _draw_array(packed, "columns", 1.2, colours, sparse.columns)
    rows = len(sparse.starts) - 1
    left, firsts = (colours.size - rows - 1) / 2, [*map(tint, range(rows)), Fill.IDLE]
    _draw_array(packed, "starts", 3.4, np.array([firsts]), sparse.starts, left)
    for row, start in enumerate(sparse.starts):
        packed.plot([left + row + 0.5, start], [3.4, 2.2], color=Colour.GREY, lw=0.8)
    fit(packed)
    return figure


def plot_ell(sparse: Matrix) -> Figure:
    """A small matrix in full and in ELL, with a colour for each row."""
    figure, (whole, *panels) = canvas(7.5, 1.9, 3)
    _draw_in_full(whole, sparse)
    columns, values = sparse.to_ell()
    colours = np.where(columns == PADDING, Fill.IDLE, [*map(tint, range(columns.shape[1]))])
    shown = np.where(columns == PADDING, "", np.char.mod("%g", values))
    for ax, name, labels in zip(panels, ["columns", "values"], [columns, shown], strict=True):
        matrix(ax, 0, 0, colours, labels)
        _number_edges(ax, colours.shape, "slot", f"{name} of row")
    return figure


def _draw_in_full(ax: Axes, sparse: Matrix) -> None:
    shape = len(sparse.starts) - 1, int(sparse.columns.max()) + 1
    colours, labels = np.full(shape, Fill.IDLE), np.full(shape, "", object)
    for row, column, value in zip(owners(sparse.starts), *sparse[1:], strict=True):
        colours[row, column], labels[row, column] = tint(row), f"{value:g}"
    matrix(ax, 0, 0, colours, labels)
    _number_edges(ax, shape, "row", "the matrix")


def _number_edges(ax: Axes, shape: Sequence[int], down: str, heading: str) -> None:
    rows, cols = shape
    for row in range(rows):
        write(ax, -0.2, row + 0.5, f"{down} {row}", ha="right", color=Colour.GREY)
    for col in range(cols):
        write(ax, col + 0.5, -0.35, str(col), color=Colour.GREY)
    write(ax, cols / 2, -1.05, heading)
    ax.update_datalim([(-1.5, -1.3), (cols, rows)])
    fit(ax)


def _draw_array(
    ax: Axes, name: str, top: float, colours: np.ndarray, labels: object, left: float = 0
) -> None:
    matrix(ax, left, top, colours, labels)
    write(ax, left - 0.2, top + 0.5, name, ha="right")


def turns_by_lane(starts: np.ndarray, team: int) -> np.ndarray:
    """How many entries each thread handles when a `team` shares each row. A row for each warp."""
    lengths = np.diff(starts).astype(np.int64)
    turns = (lengths[:, None] - np.arange(team) + team - 1).ravel() // team
    return np.pad(turns, (0, -turns.size % WARP)).reshape(-1, WARP)


def draw_turns(ax: Axes, starts: np.ndarray, team: int) -> None:
    """The loop of each thread in the first few warps, and how long it waits for its warp."""
    turns = turns_by_lane(starts, team)
    slowest = turns.max(axis=1)
    drawn, edges = turns[:_WARPS_DRAWN].ravel(), np.arange(turns[:_WARPS_DRAWN].size + 1)
    key = {"working": Colour.SKY, "waiting": tint(Colour.GREY, 0.3)}
    for name, heights in [("waiting", slowest[:_WARPS_DRAWN].repeat(WARP)), ("working", drawn)]:
        ax.stairs(np.minimum(heights, _TURNS_DRAWN), edges, fill=True, color=key[name])
    ax.vlines(edges[WARP:-1:WARP], 0, _TURNS_DRAWN, color="white", lw=1.5)
    for warp in np.flatnonzero(slowest[:_WARPS_DRAWN] > _TURNS_DRAWN):
        write(ax, (warp + 0.5) * WARP, _TURNS_DRAWN + 1.2, f"↑{slowest[warp]:,}", size=7.5)
    ax.set(xlim=(0, drawn.size), ylim=(0, _TURNS_DRAWN + 2.5), xticks=edges[::WARP])
    ax.set(xlabel="thread", ylabel="turns of the loop", yticks=range(0, _TURNS_DRAWN + 1, 4))
    colour_key(ax, key)
    set_title(ax, f"In all, {turns.mean() / slowest.mean():.0%} of lanes are working")


def draw_lengths(ax: Axes, starts: np.ndarray, team: int) -> None:
    """The rows' lengths from longest to shortest, against the size of a team."""
    lengths = np.sort(np.diff(starts))[::-1]
    ranks = np.unique(np.geomspace(1, lengths.size, 100).round().astype(int))
    ax.fill_between(ranks, 0.5, lengths[ranks - 1], color=Colour.SKY, lw=0)
    ax.axhline(team, color=Colour.INK, lw=1, ls="--", label="a team")
    ax.set(xscale="log", yscale="log", xlim=(1, lengths.size), ylim=(0.7, 4096))
    ax.set(xlabel="rows, longest first", ylabel="entries")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter("{x:,.0f}")
    ax.minorticks_off()
    ax.legend(loc="upper right")
    set_title(ax, f"The longest row has {lengths[0]:,} entries")


def plot_search(graph: Graph, depths: Sequence[int]) -> Figure:
    """A search of a small `street_graph` from its corner, as it stands at each of the `depths`."""
    level = graph.levels()
    down, across = np.divmod(np.arange(level.size), math.isqrt(level.size))
    ends = np.stack([owners(graph.starts), graph.neighbours])
    key = {"done": Fill.INPUT, "frontier": Fill.RESULT, "unseen": Fill.IDLE}
    figure, axes = canvas(1.9 * len(depths) + 0.9, 2, len(depths))
    for ax, depth in zip(axes, depths, strict=True):
        ax.plot(across[ends], down[ends], color=Colour.GREY, lw=0.6, zorder=0)
        colours = np.select(
            [level < depth, level == depth], [key["done"], key["frontier"]], key["unseen"]
        )
        ax.scatter(across, down, s=190, c=colours, ec=Colour.GREY, lw=0.5, clip_on=False)
        for node in np.flatnonzero(level <= depth):
            write(ax, across[node], down[node], str(level[node]))
        ax.update_datalim([(-0.3, -0.3), (across[-1] + 0.3, down[-1] + 0.3)])
        fit(ax)
        set_title(ax, f"depth {depth}")
    colour_key(axes[-1], key)
    return figure


def draw_levels(ax: Axes, result: np.ndarray) -> None:
    """The levels of a search of a `street_graph`, as a map."""
    level = np.ma.masked_equal(result, UNSEEN).reshape(math.isqrt(result.size), -1)
    image = ax.imshow(level, cmap="viridis", interpolation="nearest")
    ax.figure.colorbar(image, ax=ax, label="level")
    ax.set_axis_off()
    set_title(ax, "The town, searched from a corner")


def draw_frontiers(ax: Axes, result: np.ndarray) -> None:
    """How many nodes each level of a search has."""
    sizes = np.bincount(result[result != UNSEEN])
    ax.stairs(sizes, fill=True, color=Colour.SKY)
    ax.set(xlabel="depth", ylabel="nodes in the frontier", xlim=(0, len(sizes)))
    set_title(ax, f"The search takes {len(sizes)} levels")


def larger_products(product: Callable[..., Tensor]) -> Larger:
    """For `explore`'s `larger`, with the lesson's `product(matrix, x, team)`."""

    def sized(speed: float) -> Problem:
        sizes = [_FEWEST_ROWS, 2**15, _MOST_ROWS]
        return _products(product, fitting_size(sizes, h100_seconds=_H100_SECONDS, speed=speed))

    return sized


def _products(product: Callable[..., Tensor], rows: int) -> Problem:
    """A product for each skew. The matrices differ only in `starts`, so they share the rest."""
    on_host, x = cache(lambda skew: skewed_matrix(rows, skew)), host_noise(rows)
    starts = cache(lambda skew: tensor(on_host(skew).starts))
    columns, values, vector = map(tensor, [*on_host(1)[1:], x])
    return Problem(
        lambda skew, team: product((starts(skew), columns, values), vector, team),
        lambda skew: on_host(skew).times(x),
        description=f"{rows:,} rows",
    )


def sparse_teams(quick: bool) -> Sweep:
    """A product in CSR, by the skew of the rows and the threads that share each."""

    def product(sparse: Sequence[Tensor], x: Tensor, team: int) -> Tensor:
        kernel = builtin("lessons/csr_teams", team=team)
        return kernel(*sparse, x, empty(x.size), rows=x.size, threads=x.size * team)

    problem = _products(product, benchmark_size(quick, _FEWEST_ROWS, _MOST_ROWS, _H100_SECONDS))
    space = {"team": [1, 2, 4, 8, 16, 32], "skew": [1, 16, 64, 256]}
    if quick:
        space = {"team": [4], "skew": [1, 256]}
    return kernel_sweep(problem.fn, space, problem.reference, problem.description)
