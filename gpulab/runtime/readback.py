"""Bringing bytes back to the host. Everything here runs on the device's worker thread."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate

import numpy as np
import wgpu

from gpulab.runtime.encoder import Encoder, Range
from gpulab.runtime.memory import size_class

_THREADED_COPY_BYTES = 1 << 23


class Reader:
    """The host cannot see a tensor's buffer, so its bytes are first copied to one that it can."""

    def __init__(self, gpu: wgpu.GPUDevice, encoder: Encoder) -> None:
        self._gpu, self._encoder = gpu, encoder
        self._largest = gpu.limits["max-buffer-size"] // 4 * 4
        self._visible: wgpu.GPUBuffer | None = None

    def read(self, ranges: Sequence[Range]) -> list[np.ndarray]:
        """Submit the batch, and return the bytes in each range, with one wait for all of them."""
        *starts, total = accumulate((part.size for part in ranges), initial=0)
        if total > self._largest:
            return self.read(ranges[:1]) + self.read(ranges[1:])
        if self._visible is None or self._visible.size < total:
            size = size_class(total, self._largest)
            self._visible = self._gpu.create_buffer(size=size, usage="MAP_READ|COPY_DST")
        visible = self._visible
        for part, start in zip(ranges, starts, strict=True):
            self._encoder.copy(part, Range(visible, start, part.size))
        self._encoder.submit()
        visible.map_sync("READ", 0, total)
        try:
            mapped = visible.read_mapped(0, total, copy=False)
            return [_copied(mapped, at, part.size) for part, at in zip(ranges, starts, strict=True)]
        finally:
            visible.unmap()  # Submitting a buffer that is still mapped would abort the process.

    def release(self) -> None:
        """Give the buffer back to the driver."""
        self._visible = None


def _copied(mapped: memoryview, start: int, size: int) -> np.ndarray:
    """A copy. Most of a large one's time is the system finding new pages, which threads share."""
    result = np.empty(size, np.uint8)
    values = np.frombuffer(mapped, np.uint8, size, start)
    if size < _THREADED_COPY_BYTES:
        result[:] = values
    else:
        with ThreadPoolExecutor(4) as threads:
            list(threads.map(np.copyto, np.array_split(result, 4), np.array_split(values, 4)))
    return result
