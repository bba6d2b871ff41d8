"""A pool of GPU buffers. Creating a buffer costs more than a small launch, so they are reused."""

import heapq
import itertools
import threading
import weakref
from collections import defaultdict, deque
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

import wgpu

from gpulab.drivers.budgets import MIB
from gpulab.errors import OutOfMemoryError
from gpulab.rounding import round_up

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
    """Hands out buffers of a few sizes, and takes each back when its owner has gone.

    A buffer can be reused at once, even while queued launches still need it: the GPU runs
    commands in order, so they finish before its next owner's begin.
    """

    def __init__(
        self,
        create: Callable[[int], wgpu.GPUBuffer],
        largest: int,
        budget: float,
        on_release: Callable[[], None],
    ) -> None:
        self.budget = budget
        self._create, self._largest, self._on_release = create, largest // 16 * 16, on_release
        # The oldest free buffer goes out first. A loop then gets the same buffers every time round,
        # and so finds its bind groups cached.
        self._free: defaultdict[int, list[_Block]] = defaultdict(list)
        self._serials = itertools.count()
        self._lent: dict[weakref.ref, _Block] = {}
        # Owners go at any moment and on any thread, so they only queue up here to be counted later.
        self._gone: deque[weakref.ref] = deque()
        self._allocated = self._peak = 0
        self._lock = threading.RLock()

    def take(self, nbytes: int, owner: object) -> wgpu.GPUBuffer:
        """A buffer of at least `nbytes`, holding whatever its last owner left."""
        size = size_class(nbytes, self._largest)
        if nbytes > size:
            raise OutOfMemoryError(
                f"A tensor of {nbytes / MIB:,.0f} MiB is past this device's largest buffer, "
                f"{size / MIB:,.0f} MiB. Split the data, or use smaller sizes."
            )
        loan = weakref.ref(owner, self._gone.append)
        with self._lock:
            self._collect()
            if free := self._free[size]:
                block = heapq.heappop(free)
            else:
                block = _Block(next(self._serials), size, self._new_buffer(size))
            self._lent[loan] = block
            self._allocated += size
            self._peak = max(self._peak, self._allocated)
        return block.buffer

    def info(self, reset_peak: bool = False) -> MemoryInfo:
        with self._lock:
            self._collect()
            info = MemoryInfo(self._allocated, self._peak, self._pooled())
            if reset_peak:
                self._peak = self._allocated
        return info

    def release(self) -> None:
        """Give every unused buffer back to the driver."""
        with self._lock:
            self._collect()
            self._free.clear()
            self._on_release()

    def _collect(self) -> None:
        while self._gone:
            # Ctrl-C takes effect at a call, so there is none until the count is right again.
            block = self._lent[self._gone[0]]
            del self._lent[self._gone[0]], self._gone[0]
            self._allocated -= block.size
            heapq.heappush(self._free[block.size], block)

    def _pooled(self) -> int:
        return sum(size * len(blocks) for size, blocks in self._free.items())

    def _new_buffer(self, size: int) -> wgpu.GPUBuffer:
        room = self.budget - self._allocated - size
        if room >= 0:
            if self._pooled() > min(room, max(self._peak, _ALWAYS_KEPT)):
                self.release()
            with suppress(wgpu.GPUError):
                return self._create(size)
            self.release()
            with suppress(wgpu.GPUOutOfMemoryError):
                return self._create(size)
        limit = f"a budget of {self.budget / MIB:,.0f} MiB" if room < 0 else "the device's memory"
        raise OutOfMemoryError(
            f"No room for {size / MIB:,.1f} MiB more: tensors already hold "
            f"{self._allocated / MIB:,.1f} MiB of {limit}. Delete some, or use smaller sizes."
        )


@lru_cache(maxsize=1024)
def size_class(nbytes: int, largest: int) -> int:
    """Round up to one of eight sizes per doubling, which wastes an eighth at most."""
    if nbytes <= _SMALLEST_BUFFER:
        return _SMALLEST_BUFFER
    step = 1 << (nbytes.bit_length() - 4)
    return min(round_up(nbytes, step), largest)
