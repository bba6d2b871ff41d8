"""Lesson 17's pictures: a scan's additions, blocks that wait for each other, and compaction."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from gpulab.display.diagram import (
    Fill,
    arrow,
    box,
    canvas,
    colour_key,
    fit,
    matrix,
    set_title,
    subplots,
    write,
)
from gpulab.display.style import Colour, styled
from gpulab.errors import ArgumentError

Round = list[tuple[int, int]]  # Each pair is a cell, and the cell that it is added to.

_WARP, _SECTOR = 32, 8  # In elements.
_DRAWN_LANES = 4


def additions(method: str, count: int) -> list[Round]:
    """The rounds of an inclusive scan of `count` cells, which is a power of two."""
    gaps = [1 << step for step in range(count.bit_length() - 1)]
    if method == "doubling":
        return [[(cell - gap, cell) for cell in range(gap, count)] for gap in gaps]
    if method == "tree":
        up = [[(last - gap, last) for last in range(2 * gap - 1, count, 2 * gap)] for gap in gaps]
        down = [
            [(last, last + gap) for last in range(2 * gap - 1, count - gap, 2 * gap)]
            for gap in reversed(gaps[:-1])
        ]
        return up + down
    if method == "subgroups":
        lasts = range(_DRAWN_LANES - 1, count, _DRAWN_LANES)
        within = [(cell, to) for to in range(count) for cell in range(to - to % _DRAWN_LANES, to)]
        return [within, [(last, to) for last in lasts for to in range(last + 1, count)]]
    raise ArgumentError(f"method is doubling, tree or subgroups, not {method!r}.")


def _row(ax: Axes, top: float, name: str, values: Sequence, colours: object) -> None:
    matrix(ax, 0, top, np.broadcast_to(np.array(colours), (1, len(values))), values)
    write(ax, -0.3, top + 0.5, name, ha="right")


def plot_tree_scan(values: Sequence[int]) -> Figure:
    """The values after each round of a scan that goes up a tree and down again."""
    row, rounds = np.array(values), additions("tree", len(values))
    figure, (ax,) = canvas(7, 0.5 * (len(rounds) + 1))
    reach = np.ones(row.size, int)  # How many of the values each cell has gathered.
    matrix(ax, 0, 0, np.array([[Fill.RESULT] + [Fill.INPUT] * (row.size - 1)]), row)
    for number, pairs in enumerate(rounds, 1):
        top, (cells, targets) = 1.8 * number, np.transpose(pairs)
        row[targets] += row[cells]
        reach[targets] += reach[cells]
        colours = np.where(reach > np.arange(row.size), Fill.RESULT, Fill.INPUT)
        matrix(ax, 0, top, colours[None], row)
        for cell, target in pairs:
            ax.plot([target + 0.5] * 2, [top - 0.8, top], color=Colour.GREY, lw=0.7)
            ax.plot([cell + 0.5, target + 0.5], [top - 0.8, top], color=Colour.BLUE, lw=0.9)
        way = "up" if 2**number <= row.size else "down"
        write(ax, row.size + 0.3, top + 0.5, f"{way}, gap {targets[0] - cells[0]}", ha="left")
    ax.set(xlim=(0, row.size * 1.2), ylim=(1.8 * len(rounds) + 1.1, -0.1))
    colour_key(ax, {"a part of the sum": Fill.INPUT, "finished": Fill.RESULT}, below=True)
    return figure


def draw_rounds(ax: Axes, method: str) -> None:
    """Who adds whose value in each round, in a workgroup of 16."""
    rounds, count = additions(method, 16), 16
    ax.vlines(range(count), 0, len(rounds), color=Colour.GREY, lw=0.4)
    for top, pairs in enumerate(rounds):
        lines = [[(cell, top + 0.1), (to, top + 0.9)] for cell, to in pairs]
        ax.add_collection(LineCollection(lines, color=Colour.BLUE, lw=0.8))
        ax.plot([to for _, to in pairs], [top + 0.9] * len(pairs), "o", color=Colour.ORANGE, ms=3)
    if method == "subgroups":
        ax.set_yticks([0.5, 1.5], ["within", "between"])
        set_title(ax, f"16 threads in subgroups of {_DRAWN_LANES}")
    else:
        ax.set_yticks(np.arange(len(rounds)) + 0.5, [str(n + 1) for n in range(len(rounds))])
        ax.set_ylabel("round")
        set_title(ax, f"16 threads: {sum(map(len, rounds))} additions in {len(rounds)} rounds")
    ax.set(xticks=[0, 4, 8, 12], xlabel="thread", xlim=(-0.5, count - 0.5), ylim=(len(rounds), 0))
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)


def draw_first_load(ax: Axes, items: int) -> None:
    """A warp's elements in rows of 32, and the sectors that its first load touches."""
    elements = np.arange(items * _WARP)
    is_loaded = elements % items == 0
    is_fetched = np.isin(elements // _SECTOR, elements[is_loaded] // _SECTOR)
    colours = np.select([is_loaded, is_fetched], [Colour.BLUE, Fill.RESULT], Fill.IDLE)
    matrix(ax, 0, 0, colours.reshape(items, _WARP))
    ax.vlines(range(_SECTOR, _WARP, _SECTOR), 0, items, color=Colour.INK, lw=0.6)
    ax.set(xlim=(0, _WARP), ylim=(max(items, 16), 0))
    ax.set_axis_off()
    set_title(ax, f"One load by a warp touches {is_fetched.sum() // _SECTOR} sectors")
    key = {"wanted": Colour.BLUE, "comes with it": Fill.RESULT, "later": Fill.IDLE}
    colour_key(ax, key, below=True)


def plot_three_launches(values: Sequence[int], block: int) -> Figure:
    """Adding up each block, scanning the totals, and scanning each block from its start."""
    blocks = np.reshape(values, (-1, block))
    totals = blocks.sum(axis=1)
    starts = totals.cumsum() - totals
    figure, (ax,) = canvas(7, 2.5)
    for number, (own, total, start) in enumerate(zip(blocks, totals, starts, strict=True)):
        left = number * (block + 0.5)
        middle = left + block / 2
        matrix(ax, left, 0, np.full((1, block), Fill.INPUT), own)
        box(ax, middle - 0.5, 2, 1, 1, Fill.WEIGHT, str(total))
        box(ax, middle - 0.5, 4, 1, 1, Fill.WEIGHT, str(start))
        matrix(ax, left, 6, np.full((1, block), Fill.RESULT), start + own.cumsum() - own)
        arrow(ax, (middle, 1), (middle, 2))
        arrow(ax, (middle, 5), (middle, 6))
        if number:
            arrow(ax, (middle - block, 2.7), (middle - 0.5, 4.2), colour=Colour.BLUE)
            arrow(ax, (middle - block, 4.5), (middle - 0.5, 4.5), colour=Colour.BLUE)
    names = ["x", "1. add up each block", "2. scan the totals", "3. scan each block"]
    for number, name in enumerate(names):
        write(ax, -0.3, 2 * number + 0.5, name, ha="right", in_layout=False)
    ax.update_datalim([(-4.5, 0)])  # Room for the names.
    fit(ax)
    return figure


def chained_times(order: Sequence[int], room: int) -> dict[int, tuple[int, int, int | None]]:
    """Each started block's place, start and end, if it needs the end of the block before it.

    Blocks start in `order`, `room` at a time. Each works for 3 ticks, waits if it must, and then
    works for 1 more. One that never ends has None.
    """
    if sorted(order) != list(range(len(order))) or room < 1:
        raise ArgumentError("order must hold each of 0, 1, 2... once, and room must be 1 or more.")
    queue, free = list(order), list(range(room))
    times: dict[int, tuple[int, int, int | None]] = {}
    ends = {-1: 0}
    for now in range(4 * len(order) + 1):
        for block, (place, start, end) in times.items():
            if end is None and now > max(start + 3, ends.get(block - 1, now)):
                times[block], ends[block] = (place, start, now), now
                free.append(place)
        while queue and free:
            times[queue.pop(0)] = free.pop(0), now, None
    return times


def plot_waiting(orders: Sequence[Sequence[int]], room: int = 2) -> Figure:
    """For each order of starting, what a GPU with `room` for so many workgroups does in time."""
    figure, axes = subplots(7, 1.1 + 0.35 * room, len(orders))
    for ax, order in zip(axes, orders, strict=True):
        times = chained_times(order, room)
        ends = [end for _, _, end in times.values() if end]
        length = max([3 * len(order), *ends])
        for block, (place, start, end) in times.items():
            box(ax, start, place, 3, 0.8, Fill.INPUT, f"block {block}")
            waited = (end - 1 if end else length) - start - 3
            words = "" if end else f"waits for {block - 1}"
            box(ax, start + 3, place, waited, 0.8, Fill.RESULT, words)
            if end:
                box(ax, end - 1, place, 0.9, 0.8, Fill.WEIGHT)
        outcome = "done" if len(ends) == len(order) else "never ends"
        set_title(ax, f"Started as {', '.join(map(str, order))}: {outcome}")
        ax.set(xlim=(0, length), ylim=(room, -0.1), xticks=[], yticks=[], xlabel="time")
        ax.spines["left"].set_visible(False)
    key = {"adds up": Fill.INPUT, "waits": Fill.RESULT, "passes it on": Fill.WEIGHT}
    colour_key(axes[-1], key)
    return figure


def plot_compaction(values: Sequence[int], keep: Sequence[bool]) -> Figure:
    """The marks, their exclusive scan, and where that sends each value that is kept."""
    marks = np.array(keep, int)
    places = marks.cumsum() - marks
    figure, (ax,) = canvas(7, 2.3)
    _row(ax, 0, "x", values, np.where(marks, Fill.INPUT, Fill.IDLE))
    _row(ax, 1.2, "marks", marks.tolist(), np.where(marks, Fill.WEIGHT, Fill.IDLE))
    _row(ax, 2.4, "their scan", places.tolist(), np.where(marks, Fill.WEIGHT, Fill.IDLE))
    _row(ax, 5, "y", np.compress(marks, values).tolist(), Fill.RESULT)
    for cell in np.flatnonzero(marks):
        arrow(ax, (cell + 0.5, 3.4), (places[cell] + 0.5, 5), colour=Colour.BLUE)
    fit(ax)
    return figure


@styled()
def plot_smoothing(signal: np.ndarray, stages: dict[str, np.ndarray]) -> Figure:
    """A noisy signal, and its smoothed version at some stages of the scan."""
    figure, (ax,) = subplots(7, 2.3)
    ax.plot(signal, ".", color=Colour.GREY, ms=1.5, label="signal")
    for name, stage in stages.items():
        ax.plot(stage, label=name)
    ax.set(xlabel="i", xlim=(0, len(signal)))
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1))
    return figure
