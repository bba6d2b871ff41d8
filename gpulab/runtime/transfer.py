"""Moving values: from the host to an array, back again, and between two arrays."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numpy as np

from gpulab.rounding import ceil_div
from gpulab.runtime.array import Array
from gpulab.runtime.device import Device
from gpulab.runtime.pipeline import compiled
from gpulab.wgsl.template import Source, render, shipped

_INDICES_KEPT = 1 << 18
_THREADED_COPY_BYTES = 1 << 23


def upload(values: np.ndarray, device: Device | None) -> Array:
    """A new array with a copy of `values`, which have one of the four element types."""
    array = Array.empty(values.shape, values.dtype, device)
    write(array, values)
    return array


def write(array: Array, values: np.ndarray) -> None:
    """Overwrite every element of an array with values from the host."""
    values = np.ascontiguousarray(values, array.dtype).reshape(array.shape)
    storage = array.storage
    storage.version += 1
    if array.device is None:
        array.host_view()[...] = values
    elif array.whole_range:
        data = values.reshape(-1).view(np.uint8)
        data = np.pad(data, (0, 2)) if data.size % 4 else data  # An odd number of float16.
        with array.device as device:
            device.commands.upload(storage.buffer, data)
        if array.dtype.kind in "iu" and array.size <= _INDICES_KEPT:
            storage.uploaded = storage.version, values.flatten()
    elif array.size:
        copy(upload(values, array.device), array)


def download(array: Array) -> np.ndarray:
    """A copy on the host, once every launch so far has run."""
    return Readback([array]).result()[0]


def download_indices(array: Array) -> np.ndarray:
    """As `download`, but integers that came from the host and are unchanged need no wait."""
    version, values = array.storage.uploaded or (None, None)
    if values is None or version != array.storage.version:
        return download(array)
    return values[array.offset : array.offset + array.size].reshape(array.shape)


class Readback:
    """Arrays on their way to the host, with one wait for all of them.

    The host cannot see a tensor's buffer, so each is first copied to one that it can map. Those
    copies are recorded now: later launches do not change the result.
    """

    def __init__(self, arrays: Sequence[Array]) -> None:
        self._copies = [(array, _visible_copy(array)) for array in arrays]
        self._devices = {a.device for a in arrays if a.device is not None and a.size}

    def result(self) -> list[np.ndarray]:
        """Block until the values are here."""
        for device in self._devices:
            with device:
                device.commands.wait()
        return [_read(array, visible) for array, visible in self._copies]

    async def result_async(self) -> list[np.ndarray]:
        """Let other tasks run until the values are here."""
        for device in self._devices:
            with device:
                fence = device.commands.fence()
            await fence
        return self.result()


def _visible_copy(array: Array) -> Any:
    """A buffer that the host can map, or a NumPy array if there is nothing to wait for."""
    if array.size == 0:
        return np.empty(array.shape, array.dtype)
    if array.device is None:
        return array.host_view().copy()
    with array.device as device:
        words = array.word_range()
        visible = device.readback_pool.take(words.size)
        device.commands.copy(words, visible, 0)
    return visible


def _read(array: Array, visible: Any) -> np.ndarray:
    if array.device is None or array.size == 0:
        return visible
    with array.device as device:
        words = array.word_range()
        visible.map_sync("READ", 0, words.size)
        mapped = np.frombuffer(visible.read_mapped(0, words.size, copy=False), array.dtype)
        first = array.offset - words.offset // array.dtype.itemsize
        values = _copied(mapped[first : first + array.size]).reshape(array.shape)
        del mapped  # A buffer cannot be unmapped while NumPy looks at it.
        visible.unmap()
        device.readback_pool.give_back(visible)
    return values


def _copied(values: np.ndarray) -> np.ndarray:
    """A copy. Most of a large one's time is the system finding new pages, which threads share."""
    if values.nbytes < _THREADED_COPY_BYTES:
        return values.copy()
    result = np.empty_like(values)
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(np.copyto, np.array_split(result, 4), np.array_split(values, 4)))
    return result


def copy(source: Array, target: Array) -> None:
    """Copy between arrays of one size, type and device, which may overlap."""
    device = target.device
    if device is None:
        target.host_view()[...] = source.host_view().reshape(target.shape)
    elif source.size == 0:
        return
    elif source.storage is target.storage:  # WebGPU copies only between two buffers.
        spare = source.new()
        copy(source, spare)
        copy(spare, target)
    elif source.offset * source.dtype.itemsize % 4 == 0 and target.is_aligned():
        with device:
            device.commands.copy(
                source.word_range(), target.storage.buffer, target.word_range().offset
            )
    else:
        _copy_float16(device, source.view((source.size,)), target.view((target.size,)))
    target.storage.version += 1


def _copy_float16(device: Device, source: Array, target: Array) -> None:
    """A buffer copy moves whole words, so float16 at an odd offset needs a kernel.

    It is recorded directly, because a `Kernel` would stage these views by calling `copy`.
    """
    pipeline = compiled(device, _copy_float16_source()).pipeline
    alignment = device.limits["min-storage-buffer-offset-alignment"]
    most_threads = 256 * device.limits["max-compute-workgroups-per-dimension"]
    step = min(most_threads, device.limits["max-storage-buffer-binding-size"] // 4)
    for start in range(0, source.size, step):
        parts = source.rows(start, start + step), target.rows(start, start + step)
        ranges = tuple(part.word_range(alignment) for part in parts)
        firsts, count = [part.offset % (alignment // 2) for part in parts], parts[0].size
        uniform = np.array([*firsts, count, 0], np.uint32).tobytes()
        with device:
            device.commands.dispatch(pipeline, ranges, [uniform], (ceil_div(count, 256), 1, 1))


@cache
def _copy_float16_source() -> Source:
    return render(shipped("index/copy_halves.wgsl"), {})
