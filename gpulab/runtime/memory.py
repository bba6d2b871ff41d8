"""A pool of GPU buffers. Creating a buffer costs more than a small launch, so they are reused."""

import heapq
import itertools
import os
from collections import defaultdict, deque
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import psutil
import wgpu

from gpulab.errors import ArgumentError, OutOfMemoryError
from gpulab.rounding import round_up

MIB = 1 << 20
_SMALLEST_BUFFER = 256
_ALWAYS_KEPT = 128 * MIB


class MemoryInfo(NamedTuple):
    """Bytes that live tensors hold, the most they ever held, and bytes kept for reuse."""

    allocated: int
    peak: int
    pooled: int


class _Block(NamedTuple):
    serial: int
    size: int
    buffer: wgpu.GPUBuffer


class Pool:
    """Hands out buffers of a few sizes, and keeps those that come back.

    A buffer can be reused at once, even while recorded launches still need it: the GPU runs
    commands in order, so they finish before its next owner's begin.
    """

    def __init__(
        self, gpu: wgpu.GPUDevice, usage: int, budget: float, on_release: Callable[[], None]
    ) -> None:
        self.budget = budget
        self._gpu, self._usage, self._on_release = gpu, usage, on_release
        self._largest = gpu.limits["max-buffer-size"] // 4 * 4
        # The oldest free buffer goes out first. A loop then gets the same buffers every time round,
        # and so finds its bind groups cached.
        self._free: defaultdict[int, list[_Block]] = defaultdict(list)
        self._serials = itertools.count()
        # Without this, collecting a tensor caught in a cycle would destroy its buffer as well.
        self._lent: dict[wgpu.GPUBuffer, _Block] = {}
        self._allocated = self._peak = self._pooled = 0
        # The garbage collector returns buffers at any moment, from any thread, so they only
        # queue up here, and are counted later under the device's lock.
        self._returned: deque[wgpu.GPUBuffer] = deque()
        self.give_back = self._returned.append

    def take(self, nbytes: int) -> wgpu.GPUBuffer:
        """A buffer of at least `nbytes`, holding whatever its last owner left."""
        self._collect()
        size = _size_class(nbytes, self._largest)
        if nbytes > size:
            raise OutOfMemoryError(
                f"A tensor of {nbytes / MIB:,.0f} MiB is past this device's largest buffer, "
                f"{size / MIB:,.0f} MiB. Split the data, or use smaller sizes."
            )
        if free := self._free[size]:
            block = heapq.heappop(free)
            self._pooled -= size
        else:
            block = _Block(next(self._serials), size, self._create(size))
        self._lent[block.buffer] = block
        self._allocated += size
        if self._allocated > self._peak:
            self._peak = self._allocated
        return block.buffer

    def info(self, reset_peak: bool = False) -> MemoryInfo:
        self._collect()
        info = MemoryInfo(self._allocated, self._peak, self._pooled)
        if reset_peak:
            self._peak = self._allocated
        return info

    def release(self) -> None:
        """Give every unused buffer back to the driver."""
        self._collect()
        self._free.clear()
        self._pooled = 0
        self._on_release()

    def _collect(self) -> None:
        while self._returned:
            block = self._lent.pop(self._returned.popleft())
            heapq.heappush(self._free[block.size], block)
            self._allocated -= block.size
            self._pooled += block.size

    def _create(self, size: int) -> wgpu.GPUBuffer:
        room = self.budget - self._allocated - size
        if room >= 0:
            if self._pooled > min(room, max(self._peak, _ALWAYS_KEPT)):
                self.release()
            with suppress(wgpu.GPUError):
                return self._gpu.create_buffer(size=size, usage=self._usage)
            self.release()
            with suppress(wgpu.GPUOutOfMemoryError):
                return self._gpu.create_buffer(size=size, usage=self._usage)
        limit = f"a budget of {self.budget / MIB:,.0f} MiB" if room < 0 else "the device's memory"
        raise OutOfMemoryError(
            f"No room for {size / MIB:,.1f} MiB more: tensors already hold "
            f"{self._allocated / MIB:,.1f} MiB of {limit}. Delete some, or use smaller sizes."
        )


@lru_cache(maxsize=1024)
def _size_class(nbytes: int, largest: int) -> int:
    """Round up to one of eight sizes per doubling, which wastes an eighth at most."""
    if nbytes <= _SMALLEST_BUFFER:
        return _SMALLEST_BUFFER
    step = 1 << (nbytes.bit_length() - 4)
    return min(round_up(nbytes, step), largest)


def memory_budget(is_software: bool) -> float:
    """The bytes that tensors may hold: `GPULAB_MEMORY_MIB`, or what is safe on this adapter.

    A real GPU reports that it is full. A software adapter crashes, so it gets half of the RAM.
    """
    if setting := os.environ.get("GPULAB_MEMORY_MIB"):
        if not setting.strip().isdecimal():
            raise ArgumentError(f"GPULAB_MEMORY_MIB must be a whole number, not {setting!r}.")
        return int(setting) * MIB
    if not is_software:
        return float("inf")
    ram = psutil.virtual_memory().total
    for container_limit in ("memory.max", "memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):
            ram = min(ram, int(Path("/sys/fs/cgroup", container_limit).read_text()))
    return ram / 2
