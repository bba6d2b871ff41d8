"""Writing work into wgpu's command buffers. Everything here runs on the device's worker thread."""

from collections import OrderedDict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import wgpu

Grid = tuple[int, int, int]

UNIFORM_BYTES = 1 << 16  # The most that one launch's uniforms may take.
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


class Encoder:
    """The batch that is being written, and what is reused from one batch to the next."""

    def __init__(self, gpu: wgpu.GPUDevice, batch_bytes: int) -> None:
        self._gpu = gpu
        # The system resets a GPU that one batch keeps busy for seconds. So a batch is also sent
        # once its launches bind this many bytes, which stand for the time that they will take.
        self._batch_bytes, self._bytes_bound = batch_bytes, 0
        self._batch: wgpu.GPUCommandEncoder | None = None
        self._pass: wgpu.GPUComputePassEncoder | None = None
        self._pipeline: Pipeline | None = None
        self._batches_ahead = 0
        self._bind_groups: OrderedDict[tuple, tuple[wgpu.GPUBindGroup, int]] = OrderedDict()
        # A batch's uniforms and small uploads lie side by side in one buffer, and each command
        # gives the offset of its own. So new values need neither a new buffer nor a new bind group.
        self._values, self._values_sent = bytearray(), bytearray()
        self._alignment = gpu.limits["min-uniform-buffer-offset-alignment"]
        # A batch is sent once it holds UNIFORM_BYTES, and its last command may add as much again.
        # The rest is room for padding.
        self._values_buffer = gpu.create_buffer(
            size=3 * UNIFORM_BYTES, usage="UNIFORM|COPY_SRC|COPY_DST"
        )

    def dispatch(
        self, pipeline: Pipeline, ranges: tuple[Range, ...], uniforms: Sequence[bytes], grid: Grid
    ) -> None:
        """Launch a kernel."""
        self.make_room()
        compute = self._pass or self.begin_pass()
        if pipeline is not self._pipeline:
            compute.set_pipeline(pipeline.handle)
            self._pipeline = pipeline
        for index, group in enumerate(pipeline.groups):
            key = group.layout, ranges
            bind_group, nbytes = self._bind_groups.get(key) or self._bind(group, ranges, uniforms)
            offsets = []
            for _, position in group.uniforms:
                offsets.append(self._carry(uniforms[position]))
            compute.set_bind_group(index, bind_group, offsets)
            self._bytes_bound += nbytes
        compute.dispatch_workgroups(*grid)

    def copy(self, source: Range, target: Range) -> None:
        """Copy between two different buffers."""
        self.batch().copy_buffer_to_buffer(
            source.buffer, source.offset, target.buffer, target.offset, source.size
        )
        self._bytes_bound += source.size
        self.make_room()

    def write(self, target: Range, data: bytes | np.ndarray) -> None:
        """Copy bytes from the host."""
        if target.size <= UNIFORM_BYTES:
            self.make_room()
            self.copy(Range(self._values_buffer, self._carry(bytes(data)), target.size), target)
            return
        self.submit()  # `write_buffer` jumps ahead of all that has not been submitted.
        self._gpu.queue.write_buffer(target.buffer, target.offset, data)
        self.batch()  # wgpu holds the data until a submission, so make sure that there is one.

    def batch(self) -> wgpu.GPUCommandEncoder:
        """wgpu's encoder for this batch, with no pass open."""
        if self._pass is not None:
            compute, self._pass = self._pass, None
            compute.end()
        if self._batch is None:
            self._batch = self._gpu.create_command_encoder()
        return self._batch

    def begin_pass(self, timestamp_writes: Any = None) -> wgpu.GPUComputePassEncoder:
        """End the open pass and begin another, which may note the GPU's clock."""
        self._pipeline = None
        self._pass = self.batch().begin_compute_pass(timestamp_writes=timestamp_writes)
        return self._pass

    def submit(self) -> None:
        """Send the batch to the GPU, without waiting for it."""
        if self._batch is None:
            return
        batch, values = self.batch(), self._values
        self._batch, self._values, self._bytes_bound = None, bytearray(), 0
        if values and values != self._values_sent:  # A loop often sends the same batch again.
            self._gpu.queue.write_buffer(self._values_buffer, 0, values)
            self._values_sent = values
        self._gpu.queue.submit([batch.finish()])
        self._batches_ahead += 1
        if self._batches_ahead >= _BATCHES_AHEAD:
            self.wait()

    def wait(self) -> None:
        """Block until the GPU has run all that was submitted."""
        self._batches_ahead = 0
        self._gpu.queue.on_submitted_work_done_sync()

    def forget_bind_groups(self) -> None:
        """A bind group keeps its buffers alive, so they must go before memory can be given back."""
        self._bind_groups.clear()

    def limit_batches(self, batch_bytes: int) -> None:
        """Lower the bytes that a batch may bind, for a GPU that has turned out to be slow."""
        self._batch_bytes = min(self._batch_bytes, batch_bytes)

    def make_room(self) -> None:
        """Send the batch if it is full."""
        if len(self._values) > UNIFORM_BYTES or self._bytes_bound > self._batch_bytes:
            self.submit()

    def _carry(self, data: bytes) -> int:
        """Add bytes to those that travel with the batch, and return their offset."""
        offset = len(self._values)
        self._values += data + bytes(-len(data) % self._alignment)
        return offset

    def _bind(
        self, group: Group, ranges: tuple[Range, ...], uniforms: Sequence[bytes]
    ) -> tuple[wgpu.GPUBindGroup, int]:
        """A new bind group, and how many bytes of tensors it binds."""
        bound = {binding: ranges[position] for binding, position in group.buffers}
        nbytes = sum(part.size for part in bound.values())
        for binding, position in group.uniforms:
            bound[binding] = Range(self._values_buffer, 0, len(uniforms[position]))
        entries: list[Any] = [
            {"binding": binding, "resource": part._asdict()} for binding, part in bound.items()
        ]
        if len(self._bind_groups) >= _BIND_GROUPS_KEPT:
            self._bind_groups.popitem(last=False)
        bind_group = self._gpu.create_bind_group(layout=group.layout, entries=entries)
        self._bind_groups[group.layout, ranges] = bind_group, nbytes
        return bind_group, nbytes
