"""Carrying commands out on the GPU: from arrays to the ranges of buffers that WebGPU wants."""

from functools import cache
from types import SimpleNamespace
from typing import Any

import numpy as np

from gpulab.errors import OutOfRangeError
from gpulab.rounding import ceil_div, round_up
from gpulab.runtime.array import Array, Storage
from gpulab.runtime.commands import CheckRange, Command, Copy, Dispatch, Download, Fill, Upload
from gpulab.runtime.encoder import UNIFORM_BYTES, Encoder, Range
from gpulab.runtime.pipeline import compiled
from gpulab.wgsl.interface import Binding
from gpulab.wgsl.template import Source, render, shipped

_THREADS = 256  # In a workgroup of the two kernels that this file launches.
_MOST_BOUNDED = 1 << 20  # Finding the bounds of more integers would slow their upload.

tally = SimpleNamespace(launches=0)  # By every thread, which is how the checker knows of others.


def execute(command: Command) -> None:
    """Queue a command for its device. Only one that needs values from the GPU waits for it."""
    match command:
        case Dispatch():
            tally.launches += 1
            _dispatch(command)
        case Copy(source, target):
            _copy(source, target)
        case Fill(value, target):
            _fill(value, target)
        case Upload(values, target):
            _upload(values, target)
        case Download(sources):
            command.results = _download(*sources)
        case CheckRange(indices, allowed, complaint):
            _check_range(indices, allowed, complaint)


def _dispatch(launch: Dispatch) -> None:
    """WebGPU binds only aligned ranges, and never one buffer for both reading and writing.

    So a view that breaks either rule is staged: the kernel gets a copy, which is copied back.
    """
    program, arrays = launch.program, launch.arrays
    pipeline = program.pipeline
    written = [arrays[name].storage for name in program.outputs]
    # The stand-ins are all kept until the launch is queued, or the pool would hand them out again.
    ranges, staged = [], []
    for buffer in program.buffers:
        given = bound = arrays[buffer.name]
        if not is_bindable(buffer, given, written):
            bound = _stand_in(buffer, given)
            staged.append((buffer, bound, given))
        ranges.append(bound.whole_range or bound.word_range())
    for storage in written:
        storage.version += 1
    uniforms = [*launch.uniforms.values()]
    program.device.queue.add(Encoder.dispatch, pipeline, tuple(ranges), uniforms, launch.workgroups)
    for buffer, stand_in, view in staged:
        if buffer.writable and view.size:
            _copy(stand_in, view)


def is_bindable(buffer: Binding, view: Array, written: list[Storage]) -> bool:
    """Whether a view can be bound as it is, in a launch that writes to these storages."""
    if not buffer.writable and view.storage in written:
        return False
    if view.whole_range:
        return True
    return view.size > 0 and view.is_aligned(view.gpu.limits["min-storage-buffer-offset-alignment"])


def _stand_in(buffer: Binding, array: Array) -> Array:
    if array.size:
        stand_in = array.new()
        _copy(array, stand_in)
    else:  # Binding nothing would abort the process.
        stand_in = array.new((round_up(buffer.type.size, 4) // array.dtype.itemsize,))
        _upload(np.zeros(stand_in.shape, array.dtype), stand_in)
    return stand_in


def _copy(source: Array, target: Array) -> None:
    target.storage.version += 1
    if source.offset * source.dtype.itemsize % 4 == 0 and target.is_aligned():
        target.gpu.queue.add(Encoder.copy, source.word_range(), target.word_range())
        return
    # A buffer copy moves whole words, so float16 at an odd offset needs a kernel.
    alignment = target.gpu.limits["min-storage-buffer-offset-alignment"]
    step = _most_per_launch(target, bytes_per_thread=4)
    for start in range(0, source.size, step):
        parts = [x.view((x.size,)).rows(start, start + step) for x in (source, target)]
        firsts, count = [part.offset % (alignment // 2) for part in parts], parts[0].size
        ranges = [part.word_range(alignment) for part in parts]
        _launch("copy_halves", target, ranges, [*firsts, count, 0], threads=count)


def _fill(value: float, target: Array) -> None:
    """Each thread stores 16 bytes. The pool's buffers are a multiple of that long."""
    target.storage.version += 1
    pattern = np.full(16 // target.dtype.itemsize, value, target.dtype).view(np.uint32)
    total, step = ceil_div(target.nbytes, 16), _most_per_launch(target, bytes_per_thread=16)
    for start in range(0, total, step):
        count = min(step, total - start)
        part = Range(target.storage.buffer, 16 * start, 16 * count)
        _launch("fill", target, [part], pattern, threads=count)


def _most_per_launch(array: Array, bytes_per_thread: int) -> int:
    """The threads that fit both one row of the grid and one binding."""
    limits = array.gpu.limits
    bindable = limits["max-storage-buffer-binding-size"] // bytes_per_thread // _THREADS
    return _THREADS * min(bindable, limits["max-compute-workgroups-per-dimension"])


def _launch(shader: str, target: Array, ranges: list[Range], words: Any, threads: int) -> None:
    """Launch a kernel that is part of carrying out a command, and so no command of its own."""
    pipeline = compiled(target.gpu, _source(shader)).pipeline
    uniforms, grid = [np.array(words, np.uint32).tobytes()], (ceil_div(threads, _THREADS), 1, 1)
    target.gpu.queue.add(Encoder.dispatch, pipeline, tuple(ranges), uniforms, grid)


@cache
def _source(shader: str) -> Source:
    return render(shipped(f"index/{shader}.wgsl"), {})


def _upload(values: np.ndarray, target: Array) -> None:
    storage, device = target.storage, target.gpu
    storage.version += 1
    data = values.reshape(-1).view(np.uint8)
    data = np.pad(data, (0, 2)) if data.size % 4 else data  # An odd number of float16.
    if data.size <= UNIFORM_BYTES:
        device.queue.add(Encoder.write, target.whole_range, data.tobytes())
    else:
        device.queue.add(Encoder.write, target.whole_range, data)
        device.queue.submit()  # Now, before the caller can change the values.
    if values.dtype.kind in "iu" and values.size <= _MOST_BOUNDED:
        device.known_bounds[storage] = storage.version, int(values.min()), int(values.max())


def _download(*arrays: Array) -> list[np.ndarray]:
    ranges = [array.word_range() for array in arrays]
    results = []
    for array, words, data in zip(arrays, ranges, arrays[0].gpu.queue.read(ranges), strict=True):
        first = array.offset - words.offset // array.dtype.itemsize
        results.append(data.view(array.dtype)[first : first + array.size].reshape(array.shape))
    return results


def _check_range(indices: Array, allowed: range, complaint: str) -> None:
    """Indices that were uploaded and have not changed since are known without a wait."""
    version, lowest, highest = indices.gpu.known_bounds.get(indices.storage, (None, 0, 0))
    if not (version == indices.storage.version and lowest in allowed and highest in allowed):
        require_in_range(_download(indices)[0], allowed, complaint)


def require_in_range(indices: np.ndarray, allowed: range, complaint: str) -> None:
    """What `CheckRange` asks for, on the host."""
    wrong = indices[(indices < allowed.start) | (indices >= allowed.stop)]
    if wrong.size:
        raise OutOfRangeError(complaint.format(wrong[0]))
