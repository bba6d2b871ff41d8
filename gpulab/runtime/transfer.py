"""Moving values: from the host to an array, back again, and between two arrays.

For an array on the CPU each of these is plain NumPy. For one on a GPU it issues a command.
"""

from collections.abc import Sequence

import numpy as np

from gpulab.runtime.array import Array, Shape
from gpulab.runtime.commands import Copy, Download, Fill, Upload
from gpulab.runtime.device import Device
from gpulab.runtime.stream import issue


def upload(values: np.ndarray, device: Device | None) -> Array:
    """A new array with a copy of `values`, which have one of the four element types."""
    array = Array.empty(values.shape, values.dtype, device)
    write(array, values)
    return array


def filled(shape: Shape, value: float, dtype: np.dtype, device: Device | None) -> Array:
    """A new array that holds one value everywhere."""
    array = Array.empty(shape, dtype, device)
    if array.whole_range:
        issue(Fill(value, array))
    else:
        _write_on_host(array, value)
    return array


def write(array: Array, values: np.ndarray) -> None:
    """Overwrite every element of an array with values from the host."""
    values = np.ascontiguousarray(values, array.dtype).reshape(array.shape)
    if array.device is None or array.size == 0:
        _write_on_host(array, values)
    elif array.whole_range:
        issue(Upload(values, array))
    else:
        copy(upload(values, array.device), array)


def copy(source: Array, target: Array) -> None:
    """Copy between arrays of one size, type and device, which may overlap."""
    if target.device is None:
        _write_on_host(target, source.host_view().reshape(target.shape))
    elif source.size and source.storage is target.storage:  # WebGPU needs two different buffers.
        copy(snapshot(source), target)
    elif source.size:
        issue(Copy(source, target))


def snapshot(array: Array) -> Array:
    """A new array with the values that this one has now."""
    result = array.new()
    copy(array, result)
    return result


def download(array: Array) -> np.ndarray:
    """A copy on the host, once every launch so far has run."""
    return download_all([array])[0]


def download_all(arrays: Sequence[Array]) -> list[np.ndarray]:
    """As `download`, with one wait on each device for all of its arrays."""
    on_gpus = [array for array in arrays if array.device and array.size]
    results: dict[Array, np.ndarray] = {}
    for device in {array.device for array in on_gpus}:
        command = Download([array for array in on_gpus if array.device is device])
        issue(command)
        results.update(zip(command.sources, command.results, strict=True))
    return [results[array] if array in results else _copy_on_host(array) for array in arrays]


async def download_async(array: Array) -> np.ndarray:
    """As `download`, but other tasks run meanwhile. What they launch does not change the result."""
    array = snapshot(array)
    if array.device is not None:
        await array.device.queue.fence()
    return download(array)


def _write_on_host(array: Array, values: np.ndarray | float) -> None:
    array.storage.version += 1
    if array.size:
        array.host_view()[...] = values


def _copy_on_host(array: Array) -> np.ndarray:
    return array.host_view().copy() if array.size else np.empty(array.shape, array.dtype)
