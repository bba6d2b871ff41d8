"""The two projects: what each task is, and how the attempts have gone."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from gpulab.display.diagram import Fill, arrow, box, canvas, matrix, subplots, tint, write
from gpulab.display.style import Colour, styled
from gpulab.display.units import format_time

_FEWEST_PLACES = 6  # Along the axis of attempts.


def plot_grouping(keys: Sequence[int]) -> Figure:
    """Each position goes to its place in the order of the keys. Equal keys never cross."""
    figure, (ax,) = canvas(7, 2)
    order, count = np.argsort(keys, kind="stable"), len(keys)
    colours = np.array([[tint(rank) for rank in np.unique(keys, return_inverse=True)[1]]])
    matrix(ax, 0, 1, colours, keys)
    matrix(ax, 0, 4, colours[:, order], order)
    for place, position in enumerate(order):
        write(ax, position + 0.5, 0.5, str(position))
        arrow(ax, (position + 0.5, 2), (place + 0.5, 4))
    for y, name in [(0.5, "position"), (1.5, "keys"), (4.5, "order")]:
        write(ax, -0.2, y, name, ha="right")
    ax.set(xlim=(-1.5, count + 0.1), ylim=(5.1, 0))
    return figure


def plot_group() -> Figure:
    """Three short queries meet a long cache, and leave three short results."""
    figure, (ax,) = canvas(7, 2.1)
    for row in range(3):
        box(ax, 0, 0.9 + 0.8 * row, 1.2, 0.6, Fill.WEIGHT, "query")
        box(ax, 10.8, 0.9 + 0.8 * row, 1.2, 0.6, Fill.RESULT, "result")
        arrow(ax, (1.2, 1.2 + 0.8 * row), (2.2, 1.3))
        arrow(ax, (9.8, 2.7), (10.8, 1.2 + 0.8 * row))
    box(ax, 2.2, 0.9, 7.6, 0.8, Fill.INPUT, "k: a row of 64 floats for each of thousands of tokens")
    box(ax, 2.2, 2.3, 7.6, 0.8, Fill.INPUT, "v: the same again")
    arrow(ax, (6, 1.7), (6, 2.3))
    write(ax, 6.2, 2, "three weights for each token", ha="left")
    write(ax, 6, 0.4, "One group")
    ax.set(xlim=(-0.1, 12.1), ylim=(3.3, 0.1))
    return figure


@styled()
def plot_attempts(
    seconds: Mapping[int, float], passing: Collection[int], count: int, library: float
) -> Figure:
    """The estimated time of each of `count` attempts that has one, by its number from 1."""
    figure, (ax,) = subplots(6.4, 1.6)
    ax.axhline(library, color=Colour.GREY, ls="--", lw=1, label="the library")
    ax.plot(list(seconds), list(seconds.values()), color=Colour.PURPLE, lw=1)
    for label, face, passes in [("passes", Colour.PURPLE, True), ("too slow", "white", False)]:
        numbers = [number for number in seconds if (number in passing) == passes]
        times = [seconds[number] for number in numbers]
        ax.plot(numbers, times, "o", color=Colour.PURPLE, mfc=face, label=label)
    known = [library, *seconds.values()]
    ax.set(yscale="log", ylim=(min(known) / 3, max(*known, 10 * library) * 2))
    ax.set(xlabel="attempt", ylabel="estimate", xlim=(0.5, max(count, _FEWEST_PLACES) + 0.5))
    ax.yaxis.set_major_formatter(lambda time, _: format_time(time))
    ax.yaxis.set_minor_locator(NullLocator())
    ax.locator_params("x", integer=True)
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1))
    return figure
