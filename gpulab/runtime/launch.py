"""One validated launch, on its way to the driver or to whoever has asked to see it first."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

import numpy as np

from gpulab.rounding import round_up
from gpulab.runtime.array import Array
from gpulab.runtime.commands import Grid
from gpulab.runtime.device import Device
from gpulab.runtime.pipeline import Program
from gpulab.runtime.transfer import copy, upload
from gpulab.wgsl.interface import Binding
from gpulab.wgsl.template import Source


@dataclass(slots=True)
class Launch:
    """A program with its arguments, which are keyed by their WGSL variables' names."""

    name: str
    source: Source
    program: Program
    constants: dict[str, float]
    arrays: dict[str, Array]
    uniforms: dict[str, bytes]
    workgroups: Grid

    @property
    def entry_point(self) -> str:
        return self.program.interface.entry_point

    def run(self) -> None:
        """Record the launch for the GPU.

        WebGPU binds only aligned ranges, and never one buffer for both reading and writing. A
        view that breaks either rule is staged: the kernel gets a copy, which is copied back.
        """
        program, arrays = self.program, self.arrays
        pipeline, device = program.pipeline, program.device
        written = [arrays[name].storage for name in program.outputs]
        ranges, staged = [], []
        for buffer in program.buffers:
            given = bound = arrays[buffer.name]
            is_also_written = not buffer.writable and given.storage in written
            if is_also_written or not (given.whole_range or _is_bindable(given, device)):
                bound = _stand_in(buffer, given)
                staged.append((buffer, bound, given))  # An input's too, or the pool would reuse it.
            ranges.append(bound.whole_range or bound.word_range())
        with device:
            uniforms = [*self.uniforms.values()]
            device.commands.dispatch(pipeline, tuple(ranges), uniforms, self.workgroups)
        for buffer, stand_in, view in staged:
            if buffer.writable and view.size:
                copy(stand_in, view)
        for storage in written:
            storage.version += 1


def _is_bindable(view: Array, device: Device) -> bool:
    return view.size > 0 and view.is_aligned(device.limits["min-storage-buffer-offset-alignment"])


def _stand_in(buffer: Binding, array: Array) -> Array:
    if array.size == 0:  # Binding nothing would abort the process.
        count = round_up(buffer.type.size, 4) // array.dtype.itemsize
        return upload(np.zeros(count, array.dtype), array.device)
    stand_in = array.new()
    copy(array, stand_in)
    return stand_in


Handler = Callable[[Launch], None]
handler: ContextVar[Handler] = ContextVar("handler", default=Launch.run)


@contextmanager
def diverted(to: Handler) -> Iterator[Handler]:
    """Send this thread's launches to a function, such as the checker's simulator or a profiler.

    Yields the function that they went to before, for a handler that only watches.
    """
    previous = handler.get()
    token = handler.set(to)
    try:
        yield previous
    finally:
        handler.reset(token)
