"""The two projects: what each task is, how the attempts have gone, and the library's own times."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from gpulab.core.attention import attention
from gpulab.core.creation import tensor
from gpulab.core.tensor import Tensor
from gpulab.display.diagram import Fill, arrow, box, canvas, matrix, subplots, tint, write
from gpulab.display.style import Colour, styled
from gpulab.display.units import format_time
from gpulab.lessons.shared_sweeps import host_noise, lesson_sweep
from gpulab.ops.gather import positions_by_row
from gpulab.perf.sweep import Sweep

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


def library_sort_lengths(quick: bool) -> Sweep:
    """The sort inside the gradient of a gather, by the number of keys."""
    lengths = [1024] if quick else [1024, 4096, 16384, 65536]
    keys = {n: (2 ** (16 * host_noise(n))).astype(np.uint32) % 2**16 for n in lengths}
    on_gpu = {n: tensor(values) for n, values in keys.items()}
    return lesson_sweep(
        lambda n: Tensor(positions_by_row(on_gpu[n]._array, 2**16)),
        {"n": lengths},
        lambda n: np.argsort(keys[n], kind="stable"),
        description="keys below 65,536",
    )


def library_cache_lengths(quick: bool) -> Sweep:
    """Attention for 12 groups of 3 queries, by the length of the cache."""
    lengths = [64] if quick else [128, 512, 2048, 8192]
    queries = host_noise(12, 3, 64) - 0.5
    caches = {tokens: host_noise(2, 12, tokens, 64) for tokens in lengths}
    q = tensor(queries.reshape(36, 1, 64))
    on_gpu = {tokens: [*map(tensor, cache)] for tokens, cache in caches.items()}

    def reference(tokens: int) -> np.ndarray:
        k, v = caches[tokens]
        weights = np.exp(queries @ k.swapaxes(1, 2) / 8)
        return (weights @ v / weights.sum(axis=-1, keepdims=True)).reshape(q.shape)

    return lesson_sweep(
        lambda tokens: attention(q, on_gpu[tokens][0], on_gpu[tokens][1]),
        {"tokens": lengths},
        reference,
        bytes=lambda tokens: caches[tokens].nbytes,
        description="12 groups of 3 queries, 64 wide",
    )
