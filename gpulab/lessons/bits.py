"""Lesson 20: narrow floats, quantised weights, and what they cost in error."""

from collections.abc import Callable, Mapping
from functools import cache

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gpulab.browser.problems import PERIOD, Larger, Problem, noise
from gpulab.core.creation import empty, tensor
from gpulab.core.tensor import Tensor
from gpulab.display.diagram import Fill, arrow, box, canvas, cells, colour_key, grid, write
from gpulab.display.style import Colour
from gpulab.lessons.shared_sweeps import CHECKED_ROWS, lesson_sweep
from gpulab.perf.sizing import benchmark_size, fitting_size
from gpulab.perf.sweep import Sweep
from gpulab.rounding import ceil_div
from gpulab.runtime.kernel import builtin

_FIELDS = {"sign": Fill.WEIGHT, "exponent": Fill.RESULT, "fraction": Fill.INPUT}
_SHOWN_WEIGHTS = 128


def plot_formats(value: float) -> Figure:
    """The bits of a number as a float32, as a bfloat16 that keeps their top half, and a float16."""
    single, half = np.float32(value), np.float16(value)
    top = single.view(np.uint32) & np.uint32(0xFFFF0000)
    formats = {  # For each: its bits, how many of them are exponent, and the value that they hold.
        "float32": (f"{single.view(np.uint32):032b}", 8, float(single)),
        "bfloat16": (f"{top:032b}"[:16], 8, float(top.view(np.float32))),
        "float16": (f"{half.view(np.uint16):016b}", 5, float(half)),
    }
    figure, (ax,) = canvas(7, 1.5)
    for row, (name, (bits, exponent, held)) in enumerate(formats.items()):
        colours = np.repeat(list(_FIELDS.values()), [1, exponent, len(bits) - exponent - 1])
        cells(ax, grid(1, len(bits), 0, 1.3 * row), colours.tolist(), bits)
        write(ax, -0.4, 1.3 * row + 0.5, name, ha="right")
        write(ax, len(bits) + 0.4, 1.3 * row + 0.5, f"{held:.8g}", ha="left")
    ax.set(xlim=(-4, 37), ylim=(3.7, -0.1))
    colour_key(ax, _FIELDS, below=True)
    return figure


def plot_packing(weights: np.ndarray, levels: np.ndarray, scales: np.ndarray) -> Figure:
    """A short row of weights, its int8 levels in groups with their scales, and their words."""
    figure, (ax,) = canvas(7, 2.3)
    count, group = len(weights), len(weights) // len(scales)
    cells(ax, grid(1, count), Fill.WEIGHT, [f"{weight:.2f}" for weight in weights])
    cells(ax, grid(1, count, 0, 2.2), Fill.INPUT, levels)
    for number, scale in enumerate(scales):
        box(ax, number * group + 0.03, 1.1, group - 0.06, 1, Fill.RESULT, f"{scale:.4f}")
    for col, level in enumerate(levels):
        place = col // 4 * 4 + 3 - col % 4  # A number is written with its lowest byte last.
        arrow(ax, (col + 0.5, 3.25), (place + 0.5, 4.65))
        cells(ax, [(place, 4.7)], Fill.INPUT, [f"{int(level) % 256:02x}"])
    for first in range(0, count, 4):
        box(ax, first + 0.03, 4.7, 3.94, 1, "none", ec=Colour.INK, lw=1)
    for y, name in {0.5: "weights", 1.6: "scales", 2.7: "levels", 5.2: "words, in hex"}.items():
        write(ax, -0.15, y, name, ha="right")
    ax.set(xlim=(-0.16 * count, count), ylim=(5.8, -0.1))
    return figure


def draw_rounding(ax: Axes, weights: np.ndarray, levels: np.ndarray, scales: np.ndarray) -> None:
    """The start of a row, before and after it is quantised. The arguments are whole rows."""
    steps = scales.repeat(len(weights) // len(scales))[:_SHOWN_WEIGHTS]
    weights, levels = weights[:_SHOWN_WEIGHTS], levels[:_SHOWN_WEIGHTS]
    cols, edges = np.arange(len(weights)), np.arange(len(weights) + 1) - 0.5
    ax.stairs(
        steps / 2, edges, baseline=-steps / 2, fill=True, color=Fill.RESULT, label="becomes 0"
    )
    ax.vlines(cols, weights, levels * steps, Colour.GREY, lw=0.7, label="error")
    ax.plot(cols, levels * steps, ".", color=Colour.BLUE, ms=3, label="as stored")
    reach = 6 * np.median(abs(weights))  # An outlier would squash the rest into a line.
    for col in np.flatnonzero(abs(weights) > reach).tolist():
        side = np.sign(weights[col])
        ax.plot(col, 0.9 * side * reach, "^" if side > 0 else "v", color=Colour.RED, ms=5)
        write(ax, col + 3, 0.88 * side * reach, f"outlier: {weights[col]:.1f}", ha="left")
    ax.set(xlabel="column", ylabel="weight", xlim=edges[[0, -1]], ylim=(-reach, 1.4 * reach))
    ax.legend(loc="upper center", ncols=3, handlelength=0.8, columnspacing=0.8, borderaxespad=0)
    ax.set_title(f"{len(weights)} weights: {np.mean(levels == 0):.0%} become 0")


def bytes_per_weight(bits: int, group: int) -> float:
    """A weight's own bits, and its share of a float32 scale."""
    return bits / 8 + 4 / group


def draw_trade(ax: Axes, errors: Mapping[tuple[int, int], float], bits: int, group: int) -> None:
    """The error of each pair of bits and group against its size, with a ring on this one."""
    widths = sorted({width for width, _ in errors})
    for width, colour in zip(widths, (Colour.ORANGE, Colour.BLUE, Colour.GREEN), strict=False):
        points = [(bytes_per_weight(*key), e) for key, e in errors.items() if key[0] == width]
        ax.semilogy(*zip(*sorted(points), strict=True), ".-", color=colour, label=f"{width} bits")
    size, error = bytes_per_weight(bits, group), errors[bits, group]
    ax.plot(size, error, "o", ms=10, mfc="none", mec=Colour.INK)
    ax.set(xlabel="bytes per weight", ylabel="error in y")
    ax.set_yticks([0.01, 0.1, 1], ["1%", "10%", "100%"])
    ax.margins(0.1)
    ax.minorticks_off()
    ax.legend(loc="lower left", handlelength=1)
    ax.set_title(f"Error {error:.1%}, at {size:.2f} bytes per weight")


def larger_product(matvec: Callable[..., Tensor]) -> Larger:
    """For `explore`'s `larger`, with `matvec(q, scales, x, bits, group)`."""

    def at(speed: float) -> Problem:
        rows = fitting_size([256, 8192], h100_seconds=0.0001, speed=speed)
        return _random_product(matvec, rows, 4096)

    return at


def quantised_matvec(quick: bool) -> Sweep:
    """A matrix-vector product, by the bits in a weight and the weights that share a scale."""
    space = {"bits": [2, 4, 8], "group": [32] if quick else [32, 64, 128, 256, 1024]}
    # Even at 2 bits, the full size is past an H100's cache.
    rows = benchmark_size(quick, 32, 2**15, h100_seconds=0.0003)
    problem = _random_product(_matvec, rows, 1024 if quick else 2**14)
    return lesson_sweep(problem.fn, space, problem.reference, description=problem.description)


def _matvec(q: Tensor, scales: Tensor, x: Tensor, bits: int, group: int) -> Tensor:
    kernel, rows = builtin("lessons/matvec_packed", BITS=bits, GROUP=group), len(q)
    return kernel(q, scales, x, empty(rows), rows=rows, cols=x.size, workgroups=ceil_div(rows, 4))


def _random_product(matvec: Callable[..., Tensor], rows: int, cols: int) -> Problem:
    """Any words will do as weights. They repeat, so that few travel, and the last rows count."""
    rng, x = np.random.default_rng(20), noise(cols)
    some_words = rng.integers(2**32, size=PERIOD, dtype=np.uint32)
    some_scales = rng.random(PERIOD, np.float32)

    @cache
    def words(bits: int) -> Tensor:
        return tensor(np.resize(some_words, (rows, cols * bits // 32)))

    @cache
    def scales(group: int) -> Tensor:
        return tensor(np.resize(some_scales, (rows, cols // group)))

    def run(bits: int, group: int) -> Tensor:
        return matvec(words(bits), scales(group), x, bits, group)[-CHECKED_ROWS:]

    def reference(bits: int, group: int) -> np.ndarray:
        q, steps = (part[-CHECKED_ROWS:].numpy() for part in (words(bits), scales(group)))
        at_top = q[..., None] << np.arange(32 - bits, -1, -bits, dtype=np.uint32)
        levels = (at_top.view(np.int32) >> (32 - bits)).reshape(len(q), cols)
        return (levels * steps.repeat(group, axis=1)) @ x.numpy()

    return Problem(run, reference, description=f"{rows:,}×{cols:,} weights")
