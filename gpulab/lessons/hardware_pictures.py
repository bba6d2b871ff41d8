"""Lesson 16's pictures: multiprocessors, the lanes of warps, and the bounds on parallel time."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gpulab.checker.batch import WARP
from gpulab.checker.work import Work
from gpulab.display import diagram
from gpulab.display.diagram import Fill, arrow, box, canvas, cells, outlined, subplots, tint, write
from gpulab.display.style import Colour, styled
from gpulab.estimator import Estimate, model
from gpulab.estimator.card import find_card

H100 = find_card("H100")

_WARPS_DRAWN = 8
_PROCESSORS = np.logspace(0, 5, 100)


def plot_multiprocessors() -> Figure:
    """Workgroups wait in a queue, and each goes whole to a multiprocessor that has room."""
    figure, (ax,) = canvas(7.4, 2.7)
    for place in range(4):
        box(ax, 0, 1 + 1.1 * place, 3.6, 0.9, Fill.RESULT, f"workgroup {9 + place}")
    write(ax, 1.8, 0.45, "waiting")
    arrow(ax, (3.8, 1.45), (5.2, 1.45))
    for number in range(3):
        left = 5.4 + 6.2 * number
        outlined(ax, (left, 0, 5.8, 6.3), Colour.GREY)
        write(ax, left + 2.9, 0.45, f"multiprocessor {number}")
        for place in range(3):
            name = f"workgroup {3 * place + number}"
            box(ax, left + 0.3, 1 + 0.95 * place, 5.2, 0.8, Fill.RESULT, name)
        box(ax, left + 0.3, 4.2, 5.2, 0.8, Fill.WEIGHT, "arithmetic, registers")
        box(ax, left + 0.3, 5.2, 5.2, 0.8, Fill.INPUT, "workgroup memory")
        arrow(ax, (left + 2.9, 6.3), (left + 2.9, 7.2), "<->")
    write(ax, 24.4, 3, "…", size=12)
    box(ax, 5.4, 7.2, 19.6, 0.9, Fill.INPUT, "global memory")
    ax.set(xlim=(-0.1, 25.1), ylim=(8.2, -0.1))
    return figure


@styled()
def plot_by_workgroups(curves: Mapping[str, Mapping[int, Estimate]]) -> Figure:
    """Each kernel's estimated time, against the number of workgroups in its launch."""
    figure, (ax,) = subplots(5.6, 2.5)
    for name, estimates in curves.items():
        times = [1e6 * estimate.seconds for estimate in estimates.values()]
        ax.plot(list(estimates), times, marker="o", ms=4, label=name)
    most, cores = max(map(max, curves.values())), int(H100.sizes["cores"])
    ax.margins(y=0.15)
    ax.set(xlabel="workgroups", ylabel="time (µs)", ylim=0, xticks=range(0, most + 1, cores))
    ax.set_title("Estimated for an H100: a model, not a measurement")
    ax.grid(axis="x")
    if len(curves) > 1:
        ax.legend()
    return figure


def warp_turns(warps: int, work: int, wait: int, length: int) -> np.ndarray:
    """Which warp runs at each tick, or -1, if each computes for `work` ticks and then waits."""
    running, ready, now = np.full(length, -1), np.zeros(warps, int), 0
    while (now := max(now, ready.min())) < length:
        warp = ready.argmin()
        running[now : now + work] = warp
        now += work
        ready[warp] = now + wait
    return running


def plot_hiding(counts: Sequence[int], work: int = 1, wait: int = 5) -> Figure:
    """The turns that warps take on one arithmetic unit, with each of these numbers of warps."""
    length = 3 * (work + wait)
    figure, axes = canvas(2.5 * len(counts), 0.9 + 0.17 * max(counts), len(counts))
    for ax, warps in zip(axes, counts, strict=True):
        running = warp_turns(warps, work, wait, length)
        for warp in range(warps):
            colours = np.full((1, length), Fill.IDLE)
            for tick in np.flatnonzero(running == warp):
                colours[0, tick + 1 : tick + 1 + wait] = Fill.INPUT
            colours[0, running == warp] = Colour.ORANGE
            diagram.matrix(ax, 0, warp, colours)
        diagram.time_axis(ax, length, warps + 0.4)
        busy = np.mean(running >= 0)
        diagram.set_title(ax, f"{warps} warp{'s' * (warps > 1)}: busy {busy:.0%} of the time")
        ax.set(xlim=(0, length), ylim=(max(counts) + 1.5, -0.2))
    key = {"computing": Colour.ORANGE, "waiting for a load": Fill.INPUT, "ready": Fill.IDLE}
    diagram.legend(axes[0], key, loc="lower left")
    return figure


def draw_resident(ax: Axes, workgroup_size: int, kilobytes: int) -> None:
    """The places for warps on one multiprocessor, and the workgroups that fill them."""
    count, each = _resident(workgroup_size, kilobytes), workgroup_size // WARP
    places = int(H100.sizes["threads_per_core"]) // WARP
    owners = [place // each for place in range(count * each)]
    colours = [tint(owner % 3) for owner in owners] + [Fill.IDLE] * (places - len(owners))
    cells(ax, diagram.grid(places // 16, 16), colours, owners, size=7.5)
    ax.set(xlim=(0, 16), ylim=(places // 16, 0), xlabel="a cell is a warp, numbered by workgroup")
    diagram.bare_ticks(ax, [], [])
    ax.set_title(f"An H100's multiprocessor holds {len(owners)} of {places} warps")


def draw_limits(ax: Axes, workgroup_size: int, kilobytes: int) -> None:
    """How much of each of a multiprocessor's supplies is taken. Those that run out are marked."""
    count = _resident(workgroup_size, kilobytes)
    supplies = {
        "threads": (workgroup_size, H100.sizes["threads_per_core"]),
        "slots": (1, H100.sizes["workgroups_per_core"]),
        "workgroup\nmemory, KB": (kilobytes, H100.sizes["workgroup_bytes_per_core"] // 1024),
    }
    spent = [name for name, (each, whole) in supplies.items() if (count + 1) * each > whole]
    for row, (name, (each, whole)) in enumerate(supplies.items()):
        ax.barh(name, 1, color=Fill.IDLE)
        ax.barh(name, count * each / whole, color=Fill.RESULT if name in spent else Fill.INPUT)
        ax.text(0.02, row, f"{count * each:,} of {whole:,}", va="center")
    ax.set(xlim=(0, 1), ylim=(2.5, -0.5), xticks=[])
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
    names = [name.partition(",")[0].replace("\n", " ") for name in spent]
    ax.set_title(f"Limited by {' and '.join(names)}")


def _resident(workgroup_size: int, kilobytes: int) -> int:
    """The workgroups that one multiprocessor holds, in a launch with plenty of them."""
    use = model.Use(2**31, workgroup_size, 1024 * kilobytes)
    return model.occupancy(use, H100).workgroups // int(H100.sizes["cores"])


def draw_lanes(ax: Axes, side: np.ndarray) -> None:
    """The side of the branch that each lane of the first warps takes."""
    lanes = side[: _WARPS_DRAWN * WARP]
    cells(ax, diagram.grid(_WARPS_DRAWN, WARP), [tint(way, 0.8) for way in lanes], edge=0.4)
    ax.set(xlim=(0, WARP), xlabel="lane")
    _label_warps(ax, "A colour for each side of the branch")


def draw_passes(ax: Axes, side: np.ndarray) -> None:
    """The sides that each of the first warps runs in turn, each filled by its share of lanes."""
    warps = side.reshape(-1, WARP)
    for row, lanes in enumerate(warps[:_WARPS_DRAWN]):
        for turn, (way, count) in enumerate(
            zip(*np.unique(lanes, return_counts=True), strict=True)
        ):
            box(ax, turn, row + 0.1, 0.96, 0.8, tint(Colour.GREY, 0.2))
            box(ax, turn, row + 0.1, 0.96 * count / WARP, 0.8, tint(way, 0.8))
    ax.set(xlim=(0, 4), xlabel="sides run in turn; idle lanes are grey")
    mean = np.mean([len(set(lanes)) for lanes in warps])
    _label_warps(ax, f"Sides for each warp: {mean:.2g} on average")


def _label_warps(ax: Axes, title: str) -> None:
    diagram.bare_ticks(ax, [], [])
    ax.set_yticks(np.arange(_WARPS_DRAWN) + 0.5, map(str, range(_WARPS_DRAWN)))
    ax.set(ylim=(_WARPS_DRAWN, 0), ylabel="warp", title=title)


@styled()
def plot_loops(orders: Mapping[str, np.ndarray]) -> Figure:
    """The length of each thread's loop, and how long it then waits for the rest of its warp."""
    figure, axes = subplots(3.7 * len(orders), 2.3, len(orders))
    for ax, (name, turns) in zip(axes, orders.items(), strict=True):
        longest = turns.reshape(-1, WARP).max(axis=1).repeat(WARP)
        ax.stairs(longest, fill=True, color=tint(Colour.GREY, 0.3))
        ax.stairs(turns, fill=True, color=Colour.BLUE)
        ax.set(xlabel="thread", ylabel="turns", xlim=(0, turns.size))
        ax.set_xticks(range(0, turns.size + 1, WARP))
        ax.set_title(f"{name}: lanes are active for {turns.sum() / longest.sum():.0%} of turns")
    diagram.colour_key(axes[-1], {"waiting": tint(Colour.GREY, 0.3), "working": Colour.BLUE})
    return figure


def tree_schedule(values: int, processors: int) -> list[list[int]]:
    """The additions of each step of a tree, if no processor idles while an addition is ready.

    Addition `k` takes the results of `2k` and `2k + 1`. Numbers from `values` up are inputs.
    """
    waiting, steps = set(range(1, values)), []
    while waiting:
        ready = [k for k in sorted(waiting, reverse=True) if not {2 * k, 2 * k + 1} & waiting]
        steps.append(ready[:processors])
        waiting -= set(steps[-1])
    return steps


def plot_schedules(values: int, counts: Sequence[int]) -> Figure:
    """A tree's additions on each number of processors, labelled with their rounds."""
    figure, (ax,) = canvas(7, 0.19 * (sum(counts) + len(counts) + 2))
    top = 0
    for processors in counts:
        steps = tree_schedule(values, processors)
        diagram.matrix(ax, 0, top, np.full((processors, len(steps)), Fill.IDLE))
        for step, additions in enumerate(steps):
            rounds = [(values - 1).bit_length() - k.bit_length() + 1 for k in additions]
            cells(ax, diagram.grid(len(rounds), 1, step, top), [*map(tint, rounds)], rounds)
        name = f"{processors} processor{'s' * (processors > 1)}: {len(steps)} steps"
        write(ax, -0.3, top + processors / 2, name, ha="right")
        top += processors + 1
    diagram.time_axis(ax, values - 1, top - 0.4)
    ax.set(xlim=(-0.35 * values, values - 1), ylim=(top + 1, -0.1))
    return figure


@styled()
def plot_brent(works: Mapping[str, Work]) -> Figure:
    """Brent's bound on the steps that each kernel takes, against the number of processors."""
    figure, (ax,) = subplots(5.6, 2.7)
    for name, work in works.items():
        ax.loglog(_PROCESSORS, work.instructions / _PROCESSORS + work.span, label=name)
    _label_processors(ax, "steps, at most")
    return figure


@styled()
def plot_amdahl(fractions: Sequence[float]) -> Figure:
    """The speed-up that each serial fraction allows, against the number of processors."""
    figure, (ax,) = subplots(5.6, 2.7)
    for serial in fractions:
        gain = 1 / (serial + (1 - serial) / _PROCESSORS)
        ax.loglog(_PROCESSORS, gain, label=f"{100 * serial:g}% serial")
    _label_processors(ax, "speed-up")
    return figure


def _label_processors(ax: Axes, ylabel: str) -> None:
    ax.set(xlabel="processors", ylabel=ylabel, xlim=(1, _PROCESSORS[-1]))
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter("{x:,.0f}")
    ax.minorticks_off()
    ax.grid()
    ax.legend()
