"""Diagrams for the lessons on norms, attention, gradients and transformers."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from gpulab.checker import Report
from gpulab.checker.batch import WARP
from gpulab.display.diagram import box, canvas, subplots, write
from gpulab.display.style import SERIES, Colour, literal, styled
from gpulab.rounding import ceil_div

__all__ = [
    "draw_next_tokens",
    "draw_row_shares",
    "draw_score_blocks",
    "draw_slope",
    "draw_traffic",
    "plot_attention_shapes",
    "plot_block",
    "plot_matrices",
    "plot_online_softmax",
    "plot_rows",
    "plot_traffic",
]

_CHUNK = 4  # The library's norms deal a row out in vec4s.
_FEWEST_SLOTS = 3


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
    _outlined(ax, (0, 0, slots, 0.5), Colour.GREY, "global memory")
    lefts = np.arange(len(counts)) + (slots - len(counts)) / 2
    for at, launch, (loads, stores) in zip(lefts, report.launches, counts, strict=True):
        title = launch.name.removeprefix("elementwise/").replace("/", "/\n")
        _outlined(ax, (at + 0.04, 2, 0.92, 0.75), Colour.BLUE, title, 7.5)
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
    for ax, (title, matrix) in zip(axes, panels.items(), strict=True):
        values = np.concatenate([*panels.values()], axis=None) if same_scale else matrix
        top = np.abs(values).max()
        colours, bottom = ("RdBu", -top) if values.min() < 0 else ("Blues", 0)
        image = ax.imshow(matrix, colours, vmin=bottom, vmax=top)
        ax.figure.colorbar(image, ax.inset_axes((1.04, 0, 0.05, 1)))
        ax.set(title=title, xlabel=xlabel, ylabel=ylabel)
        ax.locator_params(integer=True)
        if labels:
            texts = [_printable(label) for label in labels]
            ax.set_xticks(range(len(texts)), texts, rotation=90 if max(map(len, texts)) > 1 else 0)
            ax.set_yticks(range(len(texts)), texts)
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


@styled()
def plot_online_softmax(scores: np.ndarray, history: Sequence[tuple[float, float]]) -> Figure:
    """The running peak and the running sum after each score."""
    peaks, sums = np.transpose(history)
    figure, (left, right) = subplots(7.6, 2.3, 2)
    at, is_record = np.arange(len(scores)), scores == peaks
    left.plot(at, scores, "o", ms=4, label="score")
    left.step(at, peaks, where="post", color=Colour.ORANGE, label="peak so far")
    left.set(title="The peak only ever rises", xlabel="column", ylabel="score")
    left.legend(loc="upper left")
    right.bar(at, sums, color=np.where(is_record, Colour.ORANGE, Colour.BLUE).tolist())
    right.set(title="A new peak (orange) shrinks the earlier terms", xlabel="column")
    right.set_ylabel("sum of exp(score − peak)")
    for ax in (left, right):
        ax.locator_params(axis="x", integer=True)
    return figure


@styled()
def plot_attention_shapes(length: int, head_size: int) -> Figure:
    """Attention's five tensors, to scale."""
    gap = 0.3 * length
    tensors = {
        "q": (head_size, length, Colour.BLUE, "@"),
        "k.T": (length, head_size, Colour.BLUE, "→"),
        "scores, then their softmax": (length, length, Colour.ORANGE, "@"),
        "v": (head_size, length, Colour.BLUE, "→"),
        "y": (head_size, length, Colour.GREEN, ""),
    }
    figure, (ax,) = canvas(7.4, 2.5)
    x = 0.0
    for name, (columns, rows, colour, sign) in tensors.items():
        _outlined(ax, (x, -rows / 2, columns, rows), colour)
        write(ax, x + columns / 2, rows / 2 + 0.06 * length, name)
        write(ax, x + columns / 2, -rows / 2 - 0.06 * length, f"{rows}×{columns}")
        write(ax, x + columns + gap / 2, 0, sign, size=12)
        x += columns + gap
    ax.set(xlim=(-gap, x), ylim=(-0.62 * length, 0.62 * length), aspect="equal")
    return figure


def draw_score_blocks(ax: Axes, length: int, scores: str, block: int) -> None:
    """The score matrix: all in memory if `scores` is "stored", or else met a block at a time."""
    if scores == "stored":
        _outlined(ax, (0, 0, length, length), Colour.ORANGE, "all in\nglobal\nmemory")
        ax.set_title(f"Scores: {length**2 * 4 / 2**20:g} MiB a sequence")
    else:
        edges, thickness = range(block, length, block), min(0.6, 12 * block / length)
        ax.hlines(edges, 0, length, Colour.GREY, lw=thickness / 2)
        ax.vlines(edges, 0, length, Colour.GREY, lw=thickness / 2)
        top, left = (length // block // parts * block for parts in (3, 2))
        ax.add_patch(Rectangle((0, top), left, block, color=Colour.SKY, lw=0))
        ax.add_patch(Rectangle((left, top), block, block, color=Colour.BLUE, zorder=3))
        ax.set_title(f"One workgroup's {ceil_div(length, block)} blocks")
    ax.set(xlim=(0, length), ylim=(length, 0), xlabel="key", ylabel="query", aspect="equal")
    ax.spines[:].set_visible(True)


def draw_slope(figure: Figure, x: np.ndarray, y: np.ndarray, slope: np.ndarray) -> None:
    """A function, and beside it the slope that backward gave and the one that `y` really has."""
    left, right = figure.subplots(1, 2)
    left.plot(x, y)
    left.set(title="Forward", xlabel="x", ylabel="y", ylim=(x[0] / 2, x[-1]))
    some = slice(len(x) // 50, -1, max(len(x) // 25, 1))
    right.plot(x, slope, color=Colour.ORANGE, label="from backward")
    right.plot(x[some], np.gradient(y, x)[some], "o", ms=3.5, label="measured on the left")
    right.set(title="Backward", xlabel="x", ylabel="slope of y", ylim=(-0.25, 1.25))
    right.legend(loc="upper left")
    for ax in (left, right):
        ax.grid()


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
    _outlined(ax, (0, -0.3, 1.1, 0.6), Colour.GREY, "look up\ntokens", 7.5)
    for (x, steps), title in zip(branches.items(), ["attention", "feed-forward"], strict=True):
        ax.plot([x, x, x + 4.25, x + 4.25], [0, 1, 1, 0], lw=1.2, **line)
        for at, (name, colour) in enumerate(steps):
            _outlined(ax, (x + 0.13 + 1.01 * at, 0.7, 0.95, 0.6), colour, name, 7.5)
        plus = {"boxstyle": "circle,pad=0.1", "fc": "white", "ec": Colour.GREY}
        write(ax, x + 4.25, 0, "+", size=10, bbox=plus)
        write(ax, x + 2.15, 1.5, title)
    write(ax, 3.5, -0.27, "the residual stream: a row for each token  →")
    _outlined(ax, (10.5, -0.3, 0.95, 0.6), green, norm, 7.5)
    _outlined(ax, (11.51, -0.3, 0.95, 0.6), blue, "matmul:\nlogits", 7.5)
    ax.set(xlim=(-0.03, 12.5), ylim=(-0.5, 1.7))
    return figure


def draw_next_tokens(
    ax: Axes, probabilities: np.ndarray, decode: Callable[[list[int]], str], most: int = 8
) -> None:
    """The likeliest tokens as bars, and all the others as one more."""
    best = np.argsort(-probabilities)[:most]
    shares = 100 * np.append(probabilities[best], max(1 - probabilities[best].sum(), 0))
    bars = ax.barh(range(len(shares)), shares, color=[Colour.BLUE] * len(best) + [Colour.GREY])
    ax.bar_label(bars, fmt="%.1f", padding=3, size=7.5)
    names = [_printable(repr(decode([token]))) for token in best.tolist()]
    ax.set_yticks(range(len(shares)), [*names, "all others"])
    ax.set(title="The next token", xlabel="probability (%)", xlim=(0, 112))
    ax.invert_yaxis()


def _outlined(
    ax: Axes, bounds: Sequence[float], colour: str, text: str = "", size: float = 8.5
) -> None:
    x, y, width, height = bounds
    box(ax, x, y, width, height, "white")  # It hides lines that pass behind.
    box(ax, x, y, width, height, f"{colour}30", ec=colour, lw=1)
    write(ax, x + width / 2, y + height / 2, literal(text), size=size)


def _amount(value: float) -> str:
    if 0 < value < 0.05:
        return "≈0"
    return f"{value:,.0f}" if value >= 100 else f"{round(value, 1):g}"


def _printable(text: str) -> str:
    """A user's text for a plot: never a formula, and escaped where the font has no glyph."""
    font = font_manager.get_font(font_manager.findfont(font_manager.FontProperties()))
    return literal("".join(c if font.get_char_index(ord(c)) else ascii(c)[1:-1] for c in text))
