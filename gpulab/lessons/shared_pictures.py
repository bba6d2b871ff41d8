"""The pictures, and parts of pictures, that more than one lesson shows."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from gpulab.checker import Report
from gpulab.display.diagram import (
    arrow,
    canvas,
    cells,
    grid,
    matrix,
    outlined,
    subplots,
    tint,
    write,
)
from gpulab.display.style import SERIES, Colour, printable, styled
from gpulab.display.units import format_time, time_unit
from gpulab.estimator import Estimate
from gpulab.estimator.result import WAITS_FOR, rough_time
from gpulab.perf.timing import Timing, describe_device

_FEWEST_SLOTS = 3


def plot_owners(strips: Mapping[str, Sequence[int]]) -> Figure:
    """Under each title, the thread that takes each element. Every thread's first is darker."""
    figure, (ax,) = canvas(7.2, 0.75 * len(strips))
    for at, (title, owners) in enumerate(strips.items()):
        threads = list(owners)
        colours = [tint(t, 0.8 if threads.index(t) == i else 0.25) for i, t in enumerate(threads)]
        draw_strip(ax, at, title, colours, threads)
    return figure


def draw_strip(
    ax: Axes, at: int, title: str, colours: Sequence[str], labels: Sequence[Any]
) -> None:
    """A buffer as a row of cells under its title. `at` counts such rows from the top."""
    write(ax, 0, 2.2 * at - 0.45, title, ha="left")
    cells(ax, grid(1, len(colours), top=2.2 * at), colours, labels)
    ax.set(xlim=(0, len(colours)), ylim=(2.2 * at + 1.1, -0.9))


def plot_timelines(stories: Mapping[str, tuple[Any, Any]], stopwatch: bool = False) -> Figure:
    """Under each title, the host's spans above the device's: each a start, a length, a label."""
    figure, (ax,) = canvas(7.6, 1.25 * len(stories))
    colours = {"launch": tint(Colour.BLUE), "wait": Colour.PALE, "kernel": tint(Colour.ORANGE)}
    for at, (title, (host, device)) in enumerate(stories.items()):
        top = 3.6 * at
        write(ax, 0, top - 0.5, title, ha="left")
        for y, name, spans in ((top, "host", host), (top + 1, "device", device)):
            write(ax, -0.2, y + 0.5, name, ha="right")
            for start, length, label in spans:
                cells(ax, [(start, y)], colours[label], [label], width=length)
        if stopwatch:
            end = host[-1][0] + host[-1][1]
            ax.vlines(end, top - 0.1, top + 2.1, Colour.RED)
            write(ax, end + 0.15, top + 0.5, "the watch stops", ha="left", color=Colour.RED)
    bottom = 3.6 * len(stories) - 1.1
    arrow(ax, (0, bottom), (17.4, bottom))
    write(ax, 17.6, bottom, "time", ha="left")
    ax.set(xlim=(0, 18.6), ylim=(bottom + 0.4, -1))
    return figure


@styled()
def plot_times(timings: Mapping[str, Timing]) -> Figure:
    """A bar for each of `bench`'s timings."""
    figure, (ax,) = subplots(6.4, 0.8 + 0.3 * len(timings))
    draw_time_bars(ax, {name: timing.median for name, timing in timings.items()}, Colour.BLUE)
    first = next(iter(timings.values()))
    figure.suptitle(f"On {describe_device(first.device, first.is_software)}", size=9)
    return figure


@styled()
def plot_estimates(estimates: Mapping[str, Estimate]) -> Figure:
    """The bars of each of `estimate`'s results, side by side and to one scale."""
    figure, axes = subplots(1.9 + 2.2 * len(estimates), 2.4, len(estimates))
    longest = max(max(e.times.values()) for e in estimates.values())
    for ax, (name, e) in zip(axes, estimates.items(), strict=True):
        colours = [Colour.PURPLE if each == e.bound else Colour.GREY for each in e.times]
        bars = ax.barh([WAITS_FOR[each] for each in e.times], [*e.times.values()], color=colours)
        ax.bar_label(bars, [*map(rough_time, e.times.values())], padding=3, size=8)
        ax.set(xlim=(0, 1.4 * longest), xticks=[], ylim=(len(bars) - 0.4, -0.6))
        ax.set_title(f"{name}: about {rough_time(e.seconds)}", size=9)
        ax.spines["bottom"].set_visible(False)
        ax.tick_params(length=0, labelleft=ax is axes[0])
    figure.suptitle(f"Estimated for {e.card.name}: a model, not a measurement", size=9)
    return figure


def draw_time_bars(ax: Axes, seconds: Mapping[str, float], colours: str | Sequence[str]) -> None:
    size, unit = time_unit(max(seconds.values()))
    bars = ax.barh(list(seconds), [value / size for value in seconds.values()], 0.6, color=colours)
    ax.bar_label(bars, [format_time(value) for value in seconds.values()], padding=3)
    ax.set_xlabel(f"time ({unit})")
    ax.margins(x=0.18)
    ax.invert_yaxis()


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


def draw_product(
    ax: Axes, a: np.ndarray, b: np.ndarray, c: np.ndarray, names: Sequence[str] = "ABC"
) -> None:
    """A lies left of C and B above it, so that a row and a column meet at their product."""
    gap = max(0.5, len(c) / 20)
    corners = (-a.shape[1] - gap, 0), (0, -len(b) - gap), (0, 0)
    for (left, top), colours, name in zip(corners, (a, b, c), names, strict=True):
        matrix(ax, left, top, colours)
        right, bottom = left + colours.shape[1], top + len(colours)
        write(ax, right - gap / 3, bottom - gap / 4, name, ha="right", va="bottom", size=10)


@styled()
def plot_traffic(report: Report, unit: int, name: str = "tensors") -> Figure:
    """`draw_traffic` in a figure of its own."""
    figure, (ax,) = subplots(1.3 + 0.95 * max(len(report.launches), _FEWEST_SLOTS), 2.2)
    draw_traffic(ax, report, unit, name)
    return figure


def draw_traffic(ax: Axes, report: Report, unit: int, name: str = "tensors") -> None:
    """Each launch above global memory, with its loads and stores in units of `unit` numbers."""
    slots = max(len(report.launches), _FEWEST_SLOTS)
    counts = [(x.counts.global_loads, x.counts.global_stores) for x in report.launches]
    widest = max([3 * unit, *(count for pair in counts for count in pair)])
    outlined(ax, (0, 0, slots, 0.5), Colour.GREY, "global memory")
    lefts = np.arange(len(counts)) + (slots - len(counts)) / 2
    for at, launch, (loads, stores) in zip(lefts, report.launches, counts, strict=True):
        title = launch.name.removeprefix("elementwise/").replace("/", "/\n")
        outlined(ax, (at + 0.04, 2, 0.92, 0.75), Colour.BLUE, title, 7.5)
        arrows = [(0.28, 0.5, 1.5, loads, Colour.GREEN), (0.72, 2, -1.5, stores, Colour.ORANGE)]
        for x, y, rise, count, colour in arrows:
            width = 0.01 + 0.24 * count / widest
            head = {"head_width": width + 0.12, "head_length": 0.25, "length_includes_head": True}
            ax.arrow(at + x, y, 0, rise, width=width, color=colour, lw=0, **head)
            label = {"boxstyle": "round,pad=0.12", "fc": "white", "ec": "none"}
            write(ax, at + x, 1.25, _amount(count / unit), size=7.5, bbox=label)
    loaded, stored = (_amount(sum(column) / unit) for column in zip(*counts, strict=True))
    ax.set_title(f"↑ {loaded} {name} loaded, ↓ {stored} stored")
    ax.set(xlim=(-0.02, slots + 0.02), ylim=(-0.05, 2.8))
    ax.set_axis_off()


def _amount(value: float) -> str:
    if 0 < value < 0.05:
        return "≈0"
    return f"{value:,.0f}" if value >= 100 else f"{round(value, 1):g}"


@styled()
def plot_matrices(
    panels: Mapping[str, np.ndarray],
    xlabel: str = "column",
    ylabel: str = "row",
    labels: Sequence[str] = (),
    same_scale: bool = False,
) -> Figure:
    """A heat map of each matrix. `labels` name the rows and the columns alike."""
    figure, axes = subplots(2.85 * len(panels), 2.6, len(panels))
    for ax, (title, panel) in zip(axes, panels.items(), strict=True):
        values = np.concatenate([*panels.values()], axis=None) if same_scale else panel
        top = np.abs(values).max()
        colours, bottom = ("RdBu", -top) if values.min() < 0 else ("Blues", 0)
        image = ax.imshow(panel, colours, vmin=bottom, vmax=top)
        ax.figure.colorbar(image, ax.inset_axes((1.04, 0, 0.05, 1)))
        ax.set(title=title, xlabel=xlabel, ylabel=ylabel)
        ax.locator_params(integer=True)
        if labels:
            texts = [printable(label) for label in labels]
            ax.set_xticks(range(len(texts)), texts, rotation=90 if max(map(len, texts)) > 1 else 0)
            ax.set_yticks(range(len(texts)), texts)
    return figure


@styled()
def plot_block(norm: str = "RMSNorm", activation: str = "swish") -> Figure:
    """A transformer of one block: the residual stream, and the two branches that add to it."""
    blue, orange, green, purple = SERIES[:4]
    branches = {
        1.35: [(norm, green), ("matmul", blue), ("softmax\nand blend", orange), ("matmul", blue)],
        5.9: [(norm, green), ("matmul", blue), (activation, purple), ("matmul", blue)],
    }
    figure, (ax,) = canvas(8.6, 1.6)
    line: dict[str, Any] = {"color": Colour.GREY, "zorder": 0}
    ax.plot([0, 12], [0, 0], lw=3, **line)
    outlined(ax, (0, -0.3, 1.1, 0.6), Colour.GREY, "look up\ntokens", 7.5)
    for (x, steps), title in zip(branches.items(), ["attention", "feed-forward"], strict=True):
        ax.plot([x, x, x + 4.25, x + 4.25], [0, 1, 1, 0], lw=1.2, **line)
        for at, (name, colour) in enumerate(steps):
            outlined(ax, (x + 0.13 + 1.01 * at, 0.7, 0.95, 0.6), colour, name, 7.5)
        plus = {"boxstyle": "circle,pad=0.1", "fc": "white", "ec": Colour.GREY}
        write(ax, x + 4.25, 0, "+", size=10, bbox=plus)
        write(ax, x + 2.15, 1.5, title)
    write(ax, 3.5, -0.27, "the residual stream: a row for each token  →")
    outlined(ax, (10.5, -0.3, 0.95, 0.6), green, norm, 7.5)
    outlined(ax, (11.51, -0.3, 0.95, 0.6), blue, "matmul:\nlogits", 7.5)
    ax.set(xlim=(-0.03, 12.5), ylim=(-0.5, 1.7))
    return figure
