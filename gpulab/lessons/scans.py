"""Lesson 17: a scan across the whole device, and the problems that it is timed on."""

from collections.abc import Callable
from functools import partial

import numpy as np

from gpulab.browser.problems import PERIOD, Larger, Problem
from gpulab.core.creation import empty, tensor, zeros
from gpulab.core.tensor import Tensor
from gpulab.errors import ArgumentError, ArgumentTypeError
from gpulab.lessons.shared_sweeps import kernel_sweep
from gpulab.perf.sizing import benchmark_size, fitting_size
from gpulab.perf.sweep import Sweep
from gpulab.rounding import ceil_div
from gpulab.runtime.device import device
from gpulab.runtime.kernel import builtin

METHODS = ("doubling", "tree", "subgroups")
_WORKGROUP_SIZE = 256
_MOST_WORKGROUPS_ACROSS = 32768
_CHECKED = 8192  # The last results depend on all the blocks, and the rest take long to compare.


def exclusive_scan(x: Tensor, method: str = "doubling", items: int = 4) -> Tensor:
    """For each element of a uint32 vector, the sum of those before it. Sums wrap round at 2³².

    Each thread takes `items` elements, and `method` is how a workgroup scans its threads' sums.
    """
    if not isinstance(x, Tensor) or x.dtype != "uint32" or x.ndim != 1:
        raise ArgumentTypeError("exclusive_scan takes a uint32 tensor with one axis.")
    if method not in METHODS:
        raise ArgumentError(f"method is one of {', '.join(METHODS)}, not {method!r}.")
    if not isinstance(items, int) or not 1 <= items <= 64:
        raise ArgumentError(f"items is a whole number from 1 to 64, not {items!r}.")
    y = empty(x.size, dtype="uint32")
    if x.size == 0:
        return y

    sizes = {"workgroup_size": _WORKGROUP_SIZE, "items": items}
    blocks = ceil_div(x.size, _WORKGROUP_SIZE * items)
    grid = min(blocks, _MOST_WORKGROUPS_ACROSS), ceil_div(blocks, _MOST_WORKGROUPS_ACROSS)
    if blocks == 1:
        starts = zeros(1, dtype="uint32")
    else:
        totals = empty(blocks, dtype="uint32")
        builtin("lessons/scan_totals", **sizes)(x, totals, n=x.size, workgroups=grid)
        starts = exclusive_scan(totals, method, items)
    return builtin(f"lessons/scan_{method}", **sizes)(x, starts, y, n=x.size, workgroups=grid)


def _digits(size: int) -> tuple[Tensor, np.ndarray]:
    """Random digits that repeat, so that they are quick to make and to send, and their scan."""
    values = np.resize(np.random.default_rng(17).integers(10, size=PERIOD, dtype=np.uint32), size)
    return tensor(values), values.cumsum(dtype=np.uint32) - values


def larger_scan(scan: Callable[..., Tensor]) -> Larger:
    """The explorer's problem for the GPU behind the page, with `scan(x, method, items)`."""

    def make(speed: float) -> Problem:
        x, want = _digits(fitting_size([2**18, 2**22], h100_seconds=0.0002, speed=speed))
        return Problem(partial(scan, x), want, description=f"{x.size:,} integers")

    return make


def scan_methods(quick: bool) -> Sweep:
    """A scan across the device, by method and elements for each thread."""
    x, want = _digits(benchmark_size(quick, 2**13, 2**26, h100_seconds=0.002))
    methods = [m for m in METHODS if m != "subgroups" or "subgroup" in device().features]
    return kernel_sweep(
        lambda items, method: exclusive_scan(x, method, items)[-_CHECKED:],
        {"items": [4] if quick else [1, 2, 4, 8, 16], "method": methods},
        want[-_CHECKED:],
        f"{x.size:,} elements",
    )
