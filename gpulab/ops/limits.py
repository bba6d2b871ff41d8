"""Fitting an op's work to the device's limits."""

from collections.abc import Iterator

import numpy as np

from gpulab.errors import LimitError
from gpulab.rounding import ceil_div
from gpulab.runtime.arguments import fold
from gpulab.runtime.array import Array
from gpulab.runtime.device import Device

WORKGROUP_SIZE = 256  # The most that every device allows.
BUSY_THREADS = 1 << 18  # About what a large GPU runs at once.
_ALIGNED_ROWS = 128  # After a multiple of this many, a view can be bound without a copy.


def grid(array: Array, jobs: int, per_workgroup: int = WORKGROUP_SIZE) -> tuple[int, int]:
    """Enough workgroups for `jobs` jobs on the array's device, folded if one axis is too short."""
    assert array.device is not None
    limit = array.device.limits["max-compute-workgroups-per-dimension"]
    count = ceil_div(jobs, per_workgroup)
    return (count, 1) if count <= limit else fold(count, limit)


def most_threads(device: Device) -> int:
    """The largest workgroup that a built-in op picks for itself."""
    # Metal's real limit falls as a kernel uses more registers, and wgpu does not report that.
    safe = 256 if device.backend == "Metal" else 1024
    return min(safe, device.limits["max-compute-invocations-per-workgroup"])


def bindable(device: Device, dtype: np.dtype) -> int:
    """How many elements fit in one binding, with room to align its start."""
    limits = device.limits
    room = limits["max-storage-buffer-binding-size"] - limits["min-storage-buffer-offset-alignment"]
    return room // dtype.itemsize


def halves(size: int) -> tuple[tuple[int, int], tuple[int, int]]:
    """Two ranges of rows, for work that is too large to do at once."""
    middle = _aligned(size // 2)
    return (0, middle), (middle, size)


def row_ranges(name: str, x: Array) -> Iterator[tuple[int, Array]]:
    """Views that each fit one binding, with the number of their first row."""
    assert x.device is not None
    if x.size == 0:
        return
    rows = _aligned(bindable(x.device, x.dtype) // (x.size // x.shape[0]))
    if rows == 0:
        raise LimitError(f"{name}: one row of shape {x.shape} is more than this device can bind.")
    for first in range(0, x.shape[0], rows):
        yield first, x.rows(first, first + rows)


def _aligned(rows: int) -> int:
    return rows if rows < _ALIGNED_ROWS else rows - rows % _ALIGNED_ROWS
