"""Lesson 22: pictures of WebGPU's objects and of a little network, and the network's sweep.

The little library itself is in the notebook, in the cells that are tagged "library".
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gpulab.browser.problems import Larger, Problem
from gpulab.core.creation import tensor
from gpulab.core.tensor import Tensor
from gpulab.display.diagram import Fill, arrow, box, canvas, colour_key, subplots, write
from gpulab.display.style import Colour, styled
from gpulab.lessons.library_bridge import library_cells, on_gpulab, share_adapter
from gpulab.lessons.library_source import show_source
from gpulab.lessons.shared_sweeps import kernel_sweep
from gpulab.perf.sizing import benchmark_size, fitting_size
from gpulab.perf.sweep import Sweep
from gpulab.rounding import round_up

__all__ = [
    "draw_map",
    "draw_useful_work",
    "larger_map",
    "little_library",
    "map_points",
    "network_numpy",
    "on_gpulab",
    "plot_losses",
    "plot_objects",
    "share_adapter",
    "show_source",
]

_REACH = 3.2  # The map runs this far each way, which is just past the spirals' ends.
# The norm has a workgroup for each point of the map, and a grid's axis holds 65,535.
_SIDES = (32, 64, 128, 240)
_H100_SECONDS = 0.002  # Allowed for the slowest launch at the largest side.


def plot_objects() -> Figure:
    """What a launch is made of, and how long each part lasts."""
    once, kernel, launch = Fill.WEIGHT, Fill.INPUT, Fill.RESULT
    objects = {
        "adapter": (0, 1.5, once, "which GPU"),
        "device": (3, 1.5, once, "makes all the rest"),
        "shader module": (6, 3, kernel, "checked WGSL"),
        "pipeline": (9, 3, kernel, "machine code"),
        "buffers": (6, 0, kernel, "plain bytes"),
        "bind group": (9, 0, launch, "which buffer where"),
        "encoder": (12, 1.5, launch, "a list of commands"),
        "queue": (15, 1.5, once, "runs lists in order"),
    }
    links = [
        *[("adapter", "device"), ("device", "shader module"), ("device", "buffers")],
        *[("shader module", "pipeline"), ("buffers", "bind group")],
        *[("pipeline", "encoder"), ("bind group", "encoder"), ("encoder", "queue")],
    ]
    width, height = 2.5, 1.4
    figure, (ax,) = canvas(8.4, 2.1)
    for name, (x, y, colour, job) in objects.items():
        box(ax, x, y, width, height, colour)
        write(ax, x + width / 2, y + 0.95, name, weight="bold")
        write(ax, x + width / 2, y + 0.4, job, size=7.5)
    for source, target in links:
        (x0, y0), (x1, y1) = objects[source][:2], objects[target][:2]
        arrow(ax, (x0 + width, y0 + height / 2), (x1, y1 + height / 2))
    ax.set(xlim=(-0.1, 17.6), ylim=(-0.1, 4.5))
    key = {"one for the program": once, "one for each kernel or tensor": kernel}
    colour_key(ax, key | {"one for each launch": launch}, below=True)
    return figure


@styled()
def plot_losses(losses: dict[str, Sequence[float]]) -> Figure:
    """Each run's loss at each step. Later ones are dashed, so that none hides another."""
    figure, (ax,) = subplots(5, 2.4)
    for at, (name, values) in enumerate(losses.items()):
        ax.plot(values, "--" if at else "-", lw=1.5 if at else 2.5, label=name)
    ax.set(xlabel="step", ylabel="loss", ylim=(0, None))
    ax.legend()
    return figure


def map_points(side: int | None = None) -> np.ndarray:
    """A square of points as rows of (x, y, 1). By default its side suits the device."""
    ticks = np.linspace(-_REACH, _REACH, side or _fitting_side())
    x, y = np.meshgrid(ticks, ticks)
    return np.stack([x.ravel(), y.ravel(), np.ones(x.size)], axis=1).astype(np.float32)


def network_numpy(points: Any, first: Any, second: Any, last: Any) -> np.ndarray:
    """The lesson's network, in NumPy."""
    hidden = np.maximum(points @ first, 0)
    total = hidden + np.maximum(hidden @ second, 0)
    return total / np.sqrt((total * total).mean(axis=1, keepdims=True) + 1e-6) @ last


def draw_map(ax: Axes, scores: np.ndarray, points: np.ndarray, arms: np.ndarray) -> None:
    """The network's score at each of `map_points`, under the points that it was trained on."""
    side = math.isqrt(scores.size)
    extent = (-_REACH, _REACH, -_REACH, _REACH)
    # Scores of ±1 get pale colours, so that the points stand out.
    ax.imshow(scores.reshape(side, side), "RdBu", vmin=-3, vmax=3, origin="lower", extent=extent)
    for arm, colour, marker in [(1, Colour.BLUE, "o"), (-1, Colour.RED, "s")]:
        x, y = points[arms.ravel() == arm, :2].T
        ax.scatter(x, y, 7, colour, marker=marker, linewidths=0, label=f"arm {arm}")
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5), handletextpad=0, borderaxespad=0)
    ax.set(xticks=[], yticks=[], title=f"Scores at {side}×{side} points")


def useful_work(shapes: Sequence[tuple[int, ...]], tile: int, workgroup_size: int) -> dict:
    """For each large launch of the network, the share of its threads' turns that meet data."""

    def filled(length: int, block: int) -> float:
        return length / round_up(length, block)

    first, second, last = (
        (f"{name}, {k}×{n}", filled(k, tile) * filled(n, tile))
        for name, (k, n) in zip(("first", "second", "last"), shapes, strict=True)
    )
    width = shapes[1][1]
    return dict([first, second, (f"norm, rows of {width}", filled(width, workgroup_size)), last])


def draw_useful_work(
    ax: Axes, shapes: Sequence[tuple[int, ...]], tile: int, workgroup_size: int
) -> None:
    """`useful_work` as bars, for weights of these `shapes`."""
    shares = useful_work(shapes, tile, workgroup_size)
    ax.barh(list(shares), 1, color=Fill.IDLE)
    bars = ax.barh(list(shares), list(shares.values()), color=Colour.SKY)
    ax.bar_label(bars, [f"{share:.0%}" for share in shares.values()], padding=3)
    ax.set(xlim=(0, 1.2), xticks=[], title="Work on data, and not past its edge")
    ax.spines["bottom"].set_visible(False)
    ax.invert_yaxis()


def larger_map(score: Callable[..., Tensor], weights: Sequence[np.ndarray]) -> Larger:
    """For `explore`'s `larger`, with `score(points, tile, workgroup_size)`."""

    def make(speed: float) -> Problem:
        points = map_points(_fitting_side(speed))
        want, size = network_numpy(points, *weights), f"{len(points):,} points"
        return Problem(partial(score, tensor(points)), want, description=size)

    return make


def _fitting_side(speed: float | None = None) -> int:
    return fitting_size(_SIDES, h100_seconds=_H100_SECONDS, power=2, speed=speed)


def little_library(quick: bool) -> Sweep:
    """The notebook's own kernels scoring a map, by tile and workgroup size."""
    share_adapter()
    library: dict[str, Any] = {"print": lambda *words: None}
    *definitions, _training = library_cells()
    exec("\n".join(definitions), library)
    weights = library["random_weights"]([(3, 32), (32, 32), (32, 1)], np.random.default_rng(0))
    points = map_points(benchmark_size(quick, 15, max(_SIDES), _H100_SECONDS, power=2))
    inputs = [tensor(points), *(tensor(w.numpy()) for w in weights)]

    def score(**settings: int) -> Tensor:
        library["settings"].update(settings)
        return on_gpulab(library, library["network"], *inputs)

    space = {"tile": [2, 4, 8, 16], "workgroup_size": [4, 16, 64, 256]}
    return kernel_sweep(
        score,
        {"tile": [8], "workgroup_size": [16]} if quick else space,
        network_numpy(points, *(w.numpy() for w in weights)),
        f"{len(points):,} points",
    )
