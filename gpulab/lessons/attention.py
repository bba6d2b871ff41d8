"""Lesson 11: the online softmax, and attention that never stores its scores."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from gpulab.core import functions
from gpulab.core.creation import empty, randn
from gpulab.core.tensor import Tensor
from gpulab.display.diagram import canvas, outlined, subplots, write
from gpulab.display.style import Colour, styled
from gpulab.lessons.shared_sweeps import Problem, checked_then_timed
from gpulab.perf.sizing import benchmark_size
from gpulab.perf.space import Space
from gpulab.perf.sweep import Sweep
from gpulab.rounding import ceil_div
from gpulab.runtime.kernel import builtin

_HEAD_SIZE = 16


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
        outlined(ax, (x, -rows / 2, columns, rows), colour)
        write(ax, x + columns / 2, rows / 2 + 0.06 * length, name)
        write(ax, x + columns / 2, -rows / 2 - 0.06 * length, f"{rows}×{columns}")
        write(ax, x + columns + gap / 2, 0, sign, size=12)
        x += columns + gap
    ax.set(xlim=(-gap, x), ylim=(-0.62 * length, 0.62 * length), aspect="equal")
    return figure


def draw_score_blocks(ax: Axes, length: int, scores: str, block: int) -> None:
    """The score matrix: all in memory if `scores` is "stored", or else met a block at a time."""
    if scores == "stored":
        outlined(ax, (0, 0, length, length), Colour.ORANGE, "all in\nglobal\nmemory")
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


def attention(quick: bool) -> Sweep:
    """Attention with and without the score matrix. The sequences hold the same tokens in all."""
    space: Space = {
        "length": [40] if quick else [256, 512, 1024, 2048],
        "scores": ["stored", "never stored"],
        "block": [16] if quick else [16, 32, 64, 128, 256],
    }
    tokens = 80 if quick else benchmark_size(quick, 2048, 1 << 17, h100_seconds=0.002)
    description = f"{tokens:,} tokens, head size {_HEAD_SIZE}"
    return checked_then_timed(_attention, space, max(space["length"]), tokens, description)


def _attention(tokens: int) -> Problem:
    flat = [randn((tokens, _HEAD_SIZE), seed=seed) * 0.5 for seed in range(3)]

    def inputs(length: int) -> list[Tensor]:
        return [x.reshape(-1, length, _HEAD_SIZE) for x in flat]

    def in_parts(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        return functions.softmax(functions.matmul(q, k, transpose_b=True)) @ v

    def run(length: int, scores: str, block: int) -> Tensor:
        q, k, v = inputs(length)
        if scores == "stored":
            return in_parts(q, k, v)
        kernel = builtin("lessons/attention", block=block)
        return kernel(q, k, v, empty(q.shape), length=length, threads=(length, len(q)))

    return run, cache(lambda length: in_parts(*(x.to("cpu") for x in inputs(length))))
