"""Lesson 17: a scan across the whole device."""

from gpulab.core.creation import empty, zeros
from gpulab.core.tensor import Tensor
from gpulab.errors import ArgumentError, ArgumentTypeError
from gpulab.rounding import ceil_div
from gpulab.runtime.kernel import builtin

METHODS = ("doubling", "tree", "subgroups")
_WORKGROUP_SIZE = 256
_MOST_WORKGROUPS_ACROSS = 32768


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
