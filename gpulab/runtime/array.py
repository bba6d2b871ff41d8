"""Arrays: a shape and a type over a stretch of memory, on a GPU or on the host.

Throughout the library, a device of None stands for the CPU.
"""

import itertools
import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from gpulab.errors import ArgumentError, OutOfMemoryError
from gpulab.rounding import round_up
from gpulab.runtime.device import Device
from gpulab.runtime.encoder import Range
from gpulab.wgsl.features import lent_features

Shape = tuple[int, ...]

_serials = itertools.count()


class Storage:
    """One allocation, shared by an array and its views.

    `buffer` is a GPU buffer, or NumPy bytes if `device` is None. `version` counts the writes, so
    autograd can tell that a saved tensor changed, and the checker that nothing wrote it yet.
    `serial` is greater for a storage that was made later.
    """

    __slots__ = ("__weakref__", "buffer", "byte_range", "device", "nbytes", "serial", "version")
    buffer: Any
    byte_range: Range | None  # All of a GPU buffer that is in use, unless that is nothing.

    def __init__(self, device: Device | None, nbytes: int) -> None:
        self.device, self.nbytes, self.version, self.byte_range = device, nbytes, 0, None
        self.serial = next(_serials)
        if device is None:
            try:
                self.buffer = np.empty(nbytes, np.uint8)
            except (MemoryError, ValueError):
                raise OutOfMemoryError(f"The host has no room for {nbytes:,} bytes.") from None
        else:
            self.buffer = device.pool.take(nbytes, owner=self)
            if nbytes:
                self.byte_range = Range(self.buffer, 0, round_up(nbytes, 4))


class Array:
    """`size` contiguous elements in row-major order, `offset` elements into a storage."""

    __slots__ = ("device", "dtype", "offset", "shape", "size", "storage", "whole_range")

    def __init__(self, storage: Storage, shape: Shape, dtype: np.dtype, offset: int = 0) -> None:
        self.storage, self.shape, self.dtype, self.offset = storage, shape, dtype, offset
        self.device = storage.device
        self.size = math.prod(shape)
        # Most arrays fill their storage, and this is then what to bind. For the rest it is None.
        self.whole_range = (
            storage.byte_range if self.size * dtype.itemsize == storage.nbytes else None
        )

    @staticmethod
    def empty(shape: Shape, dtype: np.dtype, device: Device | None) -> "Array":
        """An array that holds whatever its memory held before."""
        if dtype.itemsize == 2 and device is not None and "shader-f16" not in lent_features.get():
            device.require("shader-f16", "A float16 tensor")
        return Array(Storage(device, math.prod(shape) * dtype.itemsize), shape, dtype)

    def new(self, shape: Shape | None = None, dtype: np.dtype | None = None) -> "Array":
        """An empty array on the same device, by default of the same shape and type."""
        shape = self.shape if shape is None else shape
        return Array.empty(shape, self.dtype if dtype is None else dtype, self.device)

    @property
    def gpu(self) -> Device:
        """The device of an array that is known not to be on the CPU."""
        assert self.device is not None
        return self.device

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    def view(self, shape: Shape, start: int = 0) -> "Array":
        """The elements from `start` on, seen with another shape. Nothing is copied."""
        if shape == self.shape and start == 0:
            return self
        return Array(self.storage, shape, self.dtype, self.offset + start)

    def rows(self, start: int, stop: int) -> "Array":
        """A view of part of the first axis."""
        rest = self.shape[1:]
        return self.view((min(stop, self.shape[0]) - start, *rest), start * math.prod(rest))

    def overlaps(self, other: "Array") -> bool:
        start = max(self.offset, other.offset)
        end = min(self.offset + self.size, other.offset + other.size)
        return self.storage is other.storage and start < end

    def word_range(self, alignment: int = 4) -> Range:
        """The smallest range of whole 4-byte words around the array that starts aligned."""
        first = self.offset * self.dtype.itemsize
        start, end = first - first % alignment, first + self.nbytes
        return Range(self.storage.buffer, start, round_up(end, 4) - start)

    def is_aligned(self, alignment: int = 4) -> bool:
        """Whether `word_range(alignment)` takes in no element of a neighbouring view."""
        start = self.offset * self.dtype.itemsize
        end = start + self.nbytes
        return start % alignment == 0 and (end % 4 == 0 or end == self.storage.nbytes)

    def host_view(self) -> np.ndarray:
        """The memory of an array on the CPU, not copied."""
        elements = self.storage.buffer.view(self.dtype)
        return elements[self.offset : self.offset + self.size].reshape(self.shape)


def common_device(name: str, arrays: Iterable[Any]) -> None:
    """Raise unless all the arrays among the values are on one device."""
    devices = {array.device for array in arrays if isinstance(array, Array)}
    if len(devices) > 1:
        places = sorted("the CPU" if device is None else device.label for device in devices)
        raise ArgumentError(
            f"{name} got tensors on different devices: {' and '.join(places)}. "
            'Bring them together with .to("gpu") or .to("cpu").'
        )
