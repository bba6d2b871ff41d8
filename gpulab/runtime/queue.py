"""Collecting work for the GPU, and sending it in batches.

Submitting costs ten times as much as encoding a launch, so work piles up in a list. The list is
encoded and submitted, in order, when it is full or when the host needs a result. Adding to it is
one step that Ctrl-C cannot split: a command is either queued whole or not at all.
"""

from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import wgpu

from gpulab.runtime.encoder import Encoder, Range
from gpulab.runtime.readback import Reader

# An idle GPU gets a short batch, to start it early. Later ones grow slowly, so that it keeps up.
_FIRST_BATCH, _GROWTH, _LARGEST_BATCH = 8, 16, 256

Step = tuple[Callable[..., Any], tuple]  # A method of Encoder, and its arguments.


class Queue:
    """One device's work that is still to be submitted. `call` runs a job on its worker thread."""

    def __init__(self, gpu: wgpu.GPUDevice, call: Callable[..., Any], batch_bytes: int) -> None:
        self._gpu, self._call = gpu, call
        self._encoder = Encoder(gpu, batch_bytes)
        self._reader = Reader(gpu, self._encoder)
        self._pending: deque[Step] = deque()
        self._batch_size = _FIRST_BATCH
        self.added = 0  # Every step so far.

    def add(self, step: Callable[..., Any], *arguments: Any) -> None:
        """Queue the call `step(encoder, *arguments)`, where `step` is such as `Encoder.copy`."""
        self._pending.append((step, arguments))
        self.added += 1
        if len(self._pending) >= self._batch_size:
            self._submit_full_batch()

    def extend(self, steps: Sequence[Step]) -> None:
        """As `add` for each step, but quicker."""
        self.added += len(steps)
        for start in range(0, len(steps), _FIRST_BATCH):
            self._pending.extend(steps[start : start + _FIRST_BATCH])
            if len(self._pending) >= self._batch_size:
                self._submit_full_batch()

    def skip_short_batches(self) -> None:
        """For work that the GPU gets through faster than the host can submit it."""
        self._batch_size = _LARGEST_BATCH

    def submit(self) -> None:
        """Send what is queued to the GPU, without waiting for it."""
        self._send(then=lambda: None)

    def wait(self) -> None:
        """Submit, and block until everything has run."""
        self._batch_size = _FIRST_BATCH
        self._send(then=self._encoder.wait)

    def fence(self) -> wgpu.GPUPromise:
        """Submit, and return a promise that is kept when everything so far has run."""
        return self._send(then=self._gpu.queue.on_submitted_work_done_async)

    def read(self, ranges: Sequence[Range]) -> list[np.ndarray]:
        """The bytes in each range, once everything so far has run."""
        self._batch_size = _FIRST_BATCH
        self.added += 1

        def job() -> list[np.ndarray]:
            self._encode_pending()
            return self._reader.read(ranges)

        return self._call(job)

    def release_buffers(self) -> None:
        """Let go of every buffer that only a cache or a pending launch holds."""
        self.add(Encoder.forget_bind_groups)
        self._send(then=self._reader.release)
        self.wait()

    def _submit_full_batch(self) -> None:
        self._batch_size = min(self._batch_size + _GROWTH, _LARGEST_BATCH)
        self.submit()

    def _send(self, then: Callable[[], Any]) -> Any:
        def job() -> Any:
            self._encode_pending()
            self._encoder.submit()
            return then()

        return self._call(job)

    def _encode_pending(self) -> None:
        for _ in range(len(self._pending)):  # Other threads may go on adding.
            step, arguments = self._pending.popleft()
            step(self._encoder, *arguments)
