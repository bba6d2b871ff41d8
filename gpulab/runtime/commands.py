"""Recording work for the GPU, and sending it in batches.

Submitting costs ten times as much as recording a launch, so launches pile up in one open compute
pass. It is submitted when it is full or when the host needs a result. Everything here goes
through one queue in the order it was asked for. Callers hold the device's lock.
"""

from collections import OrderedDict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import wgpu

Grid = tuple[int, int, int]

UNIFORM_BYTES = 1 << 16  # The most that one launch's uniforms may take.
# An idle GPU gets a short batch, to start it while the host records more. Later ones grow.
_FIRST_BATCH, _LARGEST_BATCH = 8, 256
_BATCHES_AHEAD = 64  # The host waits here, or a long loop would queue without end.
_BIND_GROUPS_KEPT = 4096  # Drivers crash at about 65,000.


class Range(NamedTuple):
    """Some bytes of a buffer."""

    buffer: wgpu.GPUBuffer
    offset: int
    size: int


class Group(NamedTuple):
    """One `@group` of a pipeline, and which of a launch's arguments fill its bindings."""

    layout: wgpu.GPUBindGroupLayout
    buffers: list[tuple[int, int]]  # Binding number, position among the ranges.
    uniforms: list[tuple[int, int]]  # Binding number, position among the uniforms.


class Pipeline(NamedTuple):
    """A compiled kernel and its groups."""

    handle: wgpu.GPUComputePipeline
    groups: tuple[Group, ...]


class Commands:
    """One device's queue, with the batch that is being recorded."""

    def __init__(self, gpu: wgpu.GPUDevice) -> None:
        self._gpu = gpu
        self._encoder: wgpu.GPUCommandEncoder | None = None
        self._pass: wgpu.GPUComputePassEncoder | None = None
        self._pipeline: Pipeline | None = None
        self.recorded = 0  # Every launch, copy and upload so far.
        self._in_batch = self._batches = 0
        self._batch_size = _FIRST_BATCH
        self._fence: wgpu.GPUPromise | None = None
        self._bind_groups: OrderedDict[tuple, wgpu.GPUBindGroup] = OrderedDict()
        # A batch's uniforms lie side by side in one buffer, and each launch gives the offset of
        # its own. So new values need neither a new buffer nor a new bind group.
        self._uniforms = bytearray()
        self._uniform_alignment = gpu.limits["min-uniform-buffer-offset-alignment"]
        # A batch is sent once it holds UNIFORM_BYTES, and its last launch may add as much again.
        # The rest is room for padding.
        self._uniform_buffer = gpu.create_buffer(size=3 * UNIFORM_BYTES, usage="UNIFORM|COPY_DST")

    def dispatch(
        self, pipeline: Pipeline, ranges: tuple[Range, ...], uniforms: Sequence[bytes], grid: Grid
    ) -> None:
        """Record one launch."""
        self._make_room()
        compute = self._pass or self.begin_pass()
        if pipeline is not self._pipeline:
            self._pipeline = None  # In case of Ctrl-C between the next two lines.
            compute.set_pipeline(pipeline.handle)
            self._pipeline = pipeline
        for index, group in enumerate(pipeline.groups):
            bind_group = self._bind_groups.get((group.layout, ranges))
            if bind_group is None:
                bind_group = self._bind(group, ranges, uniforms)
            offsets = []
            for _, position in group.uniforms:
                offsets.append(len(self._uniforms))
                self._uniforms += uniforms[position]
                self._uniforms += bytes(-len(self._uniforms) % self._uniform_alignment)
            compute.set_bind_group(index, bind_group, offsets)
        compute.dispatch_workgroups(*grid)

    def copy(self, source: Range, target: wgpu.GPUBuffer, offset: int) -> None:
        """Record a copy between two different buffers."""
        self._make_room()
        self.encoder().copy_buffer_to_buffer(
            source.buffer, source.offset, target, offset, source.size
        )

    def upload(self, target: wgpu.GPUBuffer, data: np.ndarray) -> None:
        """Write `data` at the start of a buffer."""
        # A write jumps ahead of whatever is recorded but not submitted, so submit first. The
        # encoder opened afterwards makes sure that the write is itself submitted in time.
        self.submit()
        self._gpu.queue.write_buffer(target, 0, data)
        self.recorded += 1
        self.encoder()

    def encoder(self) -> wgpu.GPUCommandEncoder:
        """The batch's encoder, with no pass open."""
        if self._pass is not None:
            compute, self._pass = self._pass, None
            compute.end()
        if self._encoder is None:
            self._encoder = self._gpu.create_command_encoder()
        return self._encoder

    def begin_pass(self, **options: Any) -> wgpu.GPUComputePassEncoder:
        """End the open pass and begin another, for instance one that writes timestamps."""
        self._pipeline = None
        self._pass = self.encoder().begin_compute_pass(**options)
        return self._pass

    def submit(self) -> None:
        """Send the batch to the GPU, without waiting for it."""
        self._wait_for_fence()
        if self._encoder is None:
            return
        encoder, uniforms = self.encoder(), self._uniforms
        self._encoder, self._uniforms, self._in_batch = None, bytearray(), 0
        if uniforms:
            self._gpu.queue.write_buffer(self._uniform_buffer, 0, uniforms)
        self._gpu.queue.submit([encoder.finish()])
        self._batches += 1
        if self._batches >= _BATCHES_AHEAD:
            self.wait()

    def fence(self) -> wgpu.GPUPromise:
        """Submit, and return a promise that is kept when everything so far has run."""
        self.submit()
        self._batches, self._batch_size = 0, _FIRST_BATCH
        self._fence = self._gpu.queue.on_submitted_work_done_async()
        return self._fence

    def wait(self) -> None:
        """Submit, and block until everything has run."""
        self.fence()
        self._wait_for_fence()

    def forget_buffers(self) -> None:
        """Let go of every buffer that only an old bind group or a pending launch holds."""
        self._bind_groups.clear()
        self.wait()

    def _make_room(self) -> None:
        if self._in_batch >= self._batch_size or len(self._uniforms) > UNIFORM_BYTES:
            self._batch_size = min(2 * self._batch_size, _LARGEST_BATCH)
            self.submit()
        self._in_batch += 1
        self.recorded += 1

    def _wait_for_fence(self) -> None:
        # This is the one wait that Ctrl-C can interrupt, so it comes before any that it cannot.
        if self._fence is None:
            return
        try:
            self._fence.sync_wait()
        except KeyboardInterrupt as interrupt:
            interrupt.add_note(
                "The GPU is still busy. If a kernel never ends, restart Python and run it under "
                "gl.check(lambda: ...), which finds endless loops without launching them."
            )
            raise
        self._fence = None

    def _bind(
        self, group: Group, ranges: tuple[Range, ...], uniforms: Sequence[bytes]
    ) -> wgpu.GPUBindGroup:
        bound = {binding: ranges[position] for binding, position in group.buffers}
        for binding, position in group.uniforms:
            bound[binding] = Range(self._uniform_buffer, 0, len(uniforms[position]))
        entries: list[Any] = [
            {"binding": binding, "resource": part._asdict()} for binding, part in bound.items()
        ]
        if len(self._bind_groups) >= _BIND_GROUPS_KEPT:
            self._bind_groups.popitem(last=False)
        bind_group = self._gpu.create_bind_group(layout=group.layout, entries=entries)
        self._bind_groups[group.layout, ranges] = bind_group
        return bind_group
