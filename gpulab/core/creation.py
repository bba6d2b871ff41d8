"""Making tensors, and reading several back at once."""

from typing import Any

import numpy as np

from gpulab.core.randomness import generator
from gpulab.core.tensor import Tensor, checked, operand
from gpulab.errors import ArgumentError, ArgumentTypeError, OutOfMemoryError
from gpulab.ops.checks import as_shape
from gpulab.runtime.array import Array
from gpulab.runtime.device import Device, resolve_device
from gpulab.runtime.dtypes import as_dtype, host_array
from gpulab.runtime.transfer import download_all, filled, upload, write
from gpulab.wgsl.scalars import UINT32

Place = str | Device


def tensor(
    data: Any, dtype: Any = None, device: Place = "gpu", requires_grad: bool = False
) -> Tensor:
    """A tensor that holds a copy of `data`: a number, nested lists or any kind of array.

    float64 becomes float32, int64 becomes int32 if every value fits, and bool becomes uint32.
    """
    values = host_array(data, dtype)
    result = _leaf(upload(values, resolve_device(device)), requires_grad)
    if values.dtype == UINT32 and dtype is None:
        result._is_mask = _holds_bool(data)
    return result


def empty(
    shape: Any, dtype: Any = None, device: Place = "gpu", requires_grad: bool = False
) -> Tensor:
    """A tensor that holds whatever its memory held before, for a kernel to fill."""
    sizes = _sizes("empty", shape)
    array = Array.empty(sizes, _dtype(dtype), resolve_device(device))
    return _leaf(array, requires_grad)


def full(
    shape: Any, value: float, dtype: Any = None, device: Place = "gpu", requires_grad: bool = False
) -> Tensor:
    """A tensor that holds `value` everywhere. Its type is float32 unless `dtype` says otherwise."""
    number = host_array(operand("full", value), "float32" if dtype is None else dtype)
    array = filled(_sizes("full", shape), number.item(), number.dtype, resolve_device(device))
    return _leaf(array, requires_grad)


def zeros(
    shape: Any, dtype: Any = None, device: Place = "gpu", requires_grad: bool = False
) -> Tensor:
    """A tensor of zeros."""
    return full(shape, 0, dtype, device, requires_grad)


def ones(
    shape: Any, dtype: Any = None, device: Place = "gpu", requires_grad: bool = False
) -> Tensor:
    """A tensor of ones."""
    return full(shape, 1, dtype, device, requires_grad)


def arange(
    *bounds: float, dtype: Any = None, device: Place = "gpu", requires_grad: bool = False
) -> Tensor:
    """`arange(n)` or `arange(start, stop, step)`, as in NumPy: int32 if these are whole numbers."""
    try:
        values = np.arange(*bounds)
    except MemoryError:
        raise OutOfMemoryError(f"arange: the host has no room to count over {bounds}.") from None
    except (TypeError, ValueError, ZeroDivisionError) as error:
        raise ArgumentError(f"arange cannot count over {bounds}: {error}.") from None
    if requires_grad and dtype is None:
        dtype = "float32"
    return tensor(values, dtype, device, requires_grad)


def randn(
    shape: Any,
    seed: int | None = None,
    dtype: Any = None,
    device: Place = "gpu",
    requires_grad: bool = False,
) -> Tensor:
    """Standard normal values, as in `randn((3, 4))`. A `seed` gives the same ones on any device."""
    if _dtype(dtype).kind != "f":
        raise ArgumentTypeError(f"randn gives floats, not {_dtype(dtype)}.")
    result = empty(shape, dtype, device, requires_grad)  # First, so that too much fails quickly.
    write(result._array, generator(seed).standard_normal(result.shape, np.float32))
    return result


def to_numpy(*tensors: Tensor) -> tuple[np.ndarray, ...]:
    """A tuple of the tensors' values as NumPy arrays, with one wait for the GPU instead of many."""
    return tuple(download_all([checked("to_numpy", x)._array for x in tensors]))


def _holds_bool(data: Any) -> bool:
    return data._is_mask if isinstance(data, Tensor) else np.asarray(data).dtype == bool


def _leaf(array: Array, requires_grad: bool) -> Tensor:
    result = Tensor(array)
    result.requires_grad = requires_grad
    return result


def _dtype(dtype: Any) -> np.dtype:
    return as_dtype("float32" if dtype is None else dtype)


def _sizes(name: str, shape: Any) -> tuple[int, ...]:
    sizes = as_shape(name, shape)
    if min(sizes, default=0) < 0:
        raise ArgumentError(f"{name}: a shape cannot have a negative size, as {sizes} does.")
    return sizes
