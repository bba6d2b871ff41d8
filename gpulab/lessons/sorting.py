"""Lesson 18: pictures of networks, radix passes, merges and selection, and a sweep of a sort."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from gpulab.browser.problems import PERIOD, Larger, Problem
from gpulab.core.creation import empty, tensor
from gpulab.core.tensor import Tensor
from gpulab.display.diagram import (
    Fill,
    canvas,
    cells,
    colour_key,
    grid,
    set_title,
    subplots,
    tint,
    write,
)
from gpulab.display.style import SERIES, Colour, styled
from gpulab.estimator import Estimate
from gpulab.estimator.result import rough_time
from gpulab.lessons.scans import exclusive_scan
from gpulab.lessons.shared_sweeps import lesson_sweep
from gpulab.perf.sizing import benchmark_size, fitting_size
from gpulab.perf.sweep import Sweep
from gpulab.rounding import ceil_div
from gpulab.runtime.kernel import builtin

_KEY_BITS = 32
_THREADS, _ITEMS = 128, 8  # Of a workgroup of the radix kernels, and of each of its threads.


def _shades(keys: Any, largest: int) -> list[str]:
    """Pale colours that run from purple to yellow as keys grow, so that order shows at a glance."""
    return [tint(to_hex(colormaps["viridis"](key / max(largest, 1))), 0.55) for key in keys]


def _draw_keys(ax: Axes, top: float, keys: Any, colours: Any, left: float = 0) -> None:
    cells(ax, grid(1, len(keys), left, top), colours, keys, size=8)


def _draw_moves(ax: Axes, top: float, bottom: float, starts: Any, ends: Any, colours: Any) -> None:
    """A line from each cell of one row to its place in the next."""
    lines = [[(a + 0.5, top), (b + 0.5, bottom)] for a, b in zip(starts, ends, strict=True)]
    ax.add_collection(LineCollection(lines, colors=colours, lw=0.7))


def plot_network(keys: Sequence[int], masks: Sequence[int]) -> Figure:
    """The keys after each step, in which cell i meets cell i ^ mask. A bar joins each pair."""
    figure, (ax,) = canvas(8.2, 0.3 * len(keys) + 0.5)
    column, left = list(keys), 0.0

    def draw_column() -> None:
        cells(ax, grid(len(column), 1, left), _shades(column, max(keys)), column)

    draw_column()
    for mask in masks:
        pairs = [(i, i ^ mask) for i in range(len(keys)) if i < i ^ mask < len(keys)]
        gap = 1 << (mask.bit_length() - 1)
        room = 0.3 * (gap + 1) + 0.7
        for low, high in pairs:
            swaps = column[low] > column[high]
            x, colour = left + 1.65 + 0.3 * (low % gap), Colour.RED if swaps else Colour.GREY
            ax.plot([x, x], [low + 0.5, high + 0.5], "o-", color=colour, lw=1.2, ms=3)
            column[low], column[high] = sorted((column[low], column[high]))
        write(ax, left + 1 + room / 2, -0.45, f"i ^ {mask}")
        left += 1 + room
        draw_column()
    ax.hlines(np.arange(len(keys)) + 0.5, 0, left, Colour.PALE, lw=1, zorder=0)
    ax.set(xlim=(0, left + 1), ylim=(len(keys), -0.9))
    colour_key(ax, {"the pair swaps": Colour.RED, "it stays": Colour.GREY}, below=True)
    return figure


def plot_passes(stages: Sequence[Any], bits: int, key_bits: int = 8) -> Figure:
    """Distinct keys at first and after each pass. Each move has the colour of the key's digit."""
    figure, (ax,) = canvas(6.1, 2.9)
    rows = [np.asarray(stage).tolist() for stage in stages]
    count, passes = len(rows[0]), len(rows) - 1
    pitch = 15 / passes

    def draw_row(top: float, keys: list[int], title: str) -> None:
        labels = [f"{key:0{key_bits}b}" for key in keys]
        cells(ax, grid(1, count, top=top), _shades(keys, 2**key_bits - 1), labels, size=7.5)
        write(ax, -0.1, top + 0.5, title, ha="right", size=8)

    draw_row(0, rows[0], "at first")
    for at, (before, after) in enumerate(itertools.pairwise(rows)):
        low, high = at * bits, min((at + 1) * bits, key_bits) - 1
        digits = [(key >> low) % 2**bits for key in before]
        colours = [SERIES[sorted(set(digits)).index(digit) % len(SERIES)] for digit in digits]
        places = [after.index(key) for key in before]
        _draw_moves(ax, at * pitch + 1, (at + 1) * pitch, range(count), places, colours)
        draw_row((at + 1) * pitch, after, f"bit {low}" if low == high else f"bits {low}–{high}")
    ax.set(xlim=(0, count), ylim=(passes * pitch + 1, 0))
    set_title(ax, f"Keys of {key_bits} bits take {passes} pass{'es' * (passes > 1)}")
    return figure


def plot_table(digits: Any, block: int) -> Figure:
    """One radix pass: the blocks' digits, their table of counts, its scan, and the output."""
    digits = np.asarray(digits)
    blocks, kinds = np.arange(digits.size) // block, digits.max() + 1
    counts = np.zeros((kinds, blocks[-1] + 1), int)
    np.add.at(counts, (digits, blocks), 1)
    starts = (counts.cumsum() - counts.ravel()).reshape(counts.shape)
    names = [chr(ord("A") + number) for number in range(counts.shape[1])]

    figure, (ax,) = canvas(8.4, 2.1)
    order, bottom = np.argsort(digits, kind="stable"), kinds - 1
    _draw_keys(ax, 0, digits, [tint(digit) for digit in digits])
    _draw_keys(ax, bottom, digits[order], [tint(digit) for digit in digits[order]])
    _draw_moves(ax, 1, bottom, order, range(digits.size), Colour.GREY)
    ax.vlines(range(0, digits.size + 1, block), -0.7, 1, Colour.INK, lw=1)
    for number, name in enumerate(names):
        write(ax, (number + 0.5) * block, -0.4, f"block {name}")
    for place in range(digits.size):
        write(ax, place + 0.5, kinds + 0.35, str(place), size=7.5)

    for at, (title, table) in enumerate({"counts": counts, "starts": starts}.items()):
        left = digits.size + 2.4 + at * (len(names) + 0.8)
        colours = [tint(digit) for digit in range(kinds) for _ in names]
        cells(ax, grid(kinds, len(names), left), colours, table.ravel())
        write(ax, left + len(names) / 2, kinds + 0.35, title)
        for number, name in enumerate(names):
            write(ax, left + number + 0.5, -0.4, name)
    for digit in range(kinds):
        write(ax, digits.size + 2.2, digit + 0.5, f"digit {digit}", ha="right")
    ax.set(xlim=(-0.1, left + len(names)), ylim=(kinds + 0.7, -0.8))
    return figure


@styled()
def plot_sort_estimates(one_pass: Mapping[int, Estimate], chosen: int) -> Figure:
    """A bar for each number of bits: the estimate of one pass, times the passes of a whole sort."""
    figure, (ax,) = subplots(3.2, 2.9)
    colours = {"count": Colour.SKY, "scan": Colour.ORANGE, "scatter": Colour.BLUE}
    for row, (bits, estimate) in enumerate(one_pass.items()):
        count, *scan, scatter = (launch.seconds for launch in estimate.launches)
        parts = ceil_div(_KEY_BITS, bits) * np.array([count, sum(scan), scatter])
        weight = "bold" if bits == chosen else "normal"
        ax.barh(row, parts, 0.7, left=parts.cumsum() - parts, color=[*colours.values()])
        write(ax, parts.sum(), row, f" {rough_time(parts.sum())}", ha="left", weight=weight)
    ax.set_yticks(range(len(one_pass)), [f"{'▶ ' * (bits == chosen)}{bits}" for bits in one_pass])
    ax.set(xticks=[], ylabel="bits", ylim=(len(one_pass) - 0.5, -0.5))
    ax.set_xlim(0, 1.3 * ax.dataLim.x1)
    figure.suptitle(f"Estimated for {estimate.card.name}:\na model, not a measurement", size=9)
    colour_key(ax, colours, below=True)
    return figure


def plot_merge(a: Sequence[int], b: Sequence[int]) -> Figure:
    """Two sorted rows, and each key's place in their merge as its own index plus its rank."""
    figure, (ax,) = canvas(7.2, 2.3)
    both = np.concatenate([a, b])
    order = np.argsort(both, kind="stable")
    places, from_a = np.argsort(order), np.arange(both.size) < len(a)
    fills = np.where(from_a, Fill.INPUT, Fill.RESULT)
    _draw_keys(ax, 2, both[order], fills[order].tolist())
    for name, keys, own, top, colour in [
        ("a", a, from_a, 0, Colour.BLUE),
        ("b", b, ~from_a, 4, Colour.ORANGE),
    ]:
        left, is_above = (both.size - len(keys)) / 2, name == "a"
        _draw_keys(ax, top, keys, fills[own].tolist(), left)
        edges = (1, 2) if is_above else (4, 3)
        _draw_moves(ax, *edges, left + np.arange(len(keys)), places[own], colour)
        write(ax, left - 0.2, top + 0.5, name, ha="right", size=10)
        beside = top - 0.4 if is_above else top + 1.4
        write(ax, left - 0.2, beside, "index + rank", ha="right")
        for index, place in enumerate(places[own]):
            write(ax, left + index + 0.5, beside, f"{index} + {place - index}")
    ax.set(xlim=(0, both.size), ylim=(5.8, -0.8))
    return figure


def plot_merge_path(a: Sequence[int], b: Sequence[int], each: int) -> Figure:
    """A merge as a path that goes down for a key of `a`, and right for one of `b`."""
    figure, (ax,) = canvas(5.4, 3)
    takes_a = np.argsort(np.concatenate([a, b]), kind="stable") < len(a)
    down = np.concatenate([[0], takes_a.cumsum()])
    across = np.arange(down.size) - down
    a_first = np.less_equal.outer(a, b).ravel()
    cells(ax, grid(len(a), len(b)), np.where(a_first, Fill.INPUT, Fill.RESULT).tolist())
    cells(ax, grid(len(a), 1, left=-1.2), Fill.IDLE, a)
    cells(ax, grid(1, len(b), top=-1.2), Fill.IDLE, b)
    write(ax, -1.6, len(a) / 2, "a", size=10)
    write(ax, len(b) / 2, -1.6, "b", size=10)
    ax.plot(across, down, color=Colour.INK, lw=2)
    for start in range(0, takes_a.size, each):
        ends = np.array([max(start - len(b), 0), min(start, len(a))])
        ax.plot(start - ends, ends, "--", color=Colour.RED, lw=1)
        ax.plot(across[start], down[start], "o", color=Colour.RED)
    ax.set(xlim=(-2, len(b) + 0.3), ylim=(len(a) + 0.3, -2), aspect="equal")
    key = {"a's key goes first": Fill.INPUT, "b's key goes first": Fill.RESULT}
    colour_key(ax, key | {"a thread starts here": Colour.RED})
    return figure


@styled()
def plot_selection(rounds: Sequence[tuple[np.ndarray, int]]) -> Figure:
    """For each round of a radix select, the candidates' counts by digit and the digit chosen."""
    figure, axes = subplots(2.1 * len(rounds), 2, len(rounds))
    key = {
        "too small": Colour.GREY,
        "still candidates": Colour.ORANGE,
        "in the top k": Colour.GREEN,
    }
    for ax, (counts, chosen) in zip(axes, rounds, strict=True):
        digits = np.arange(counts.size)
        ax.bar(digits, counts, color=np.array([*key.values()])[np.sign(digits - chosen) + 1])
        ax.set(title=f"{counts.sum():,} candidates", xlabel="next digit", xticks=[chosen])
        ax.locator_params(axis="y", integer=True, nbins=3)
    colour_key(axes[-1], key)
    return figure


def larger_sort(run: Callable[..., Tensor]) -> Larger:
    """The explorer's sort at a size for the GPU behind the page, with `run(x, bits)`."""

    def make(speed: float) -> Problem:
        size = fitting_size([2**14, 2**20, 2**22], h100_seconds=0.0003, speed=speed)
        keys = np.resize(_random_keys(PERIOD), size)  # Only one period has to travel to the page.
        return Problem(partial(run, tensor(keys)), np.sort(keys), description=f"{size:,} keys")

    return make


def radix_bits(quick: bool) -> Sweep:
    """A radix sort of random 32-bit keys, by the bits that each pass takes."""
    keys = _random_keys(benchmark_size(quick, 2**11, 2**24, h100_seconds=0.02))  # A whole sort.
    return lesson_sweep(
        partial(_radix_sort, tensor(keys)),
        {"bits": [8] if quick else [1, 2, 4, 8, 11]},
        np.sort(keys),
        description=f"{keys.size:,} keys",
    )


def _random_keys(count: int) -> np.ndarray:
    return np.random.default_rng(18).integers(2**_KEY_BITS, size=count, dtype=np.uint32)


def _radix_sort(x: Tensor, bits: int) -> Tensor:
    """The sort that the lesson builds."""
    count = builtin("lessons/radix_count", bits=bits, items=_ITEMS)
    scatter = builtin("lessons/radix_scatter", bits=bits, items=_ITEMS)
    blocks = ceil_div(x.size, _THREADS * _ITEMS)
    for shift in range(0, _KEY_BITS, bits):
        launch = {"n": x.size, "shift": shift, "workgroups": blocks}
        counts = count(x, empty(2**bits * blocks, dtype="uint32"), **launch)
        x = scatter(x, exclusive_scan(counts), empty(x.size, dtype="uint32"), **launch)
    return x
