"""Making tensors, and reading several back at once."""

from typing import Any, cast

import numpy as np

from gpulab.core.habits import asked_dtype, explains_arguments, warns_of_loose_sizes
from gpulab.core.masks import holds_bool, is_bool
from gpulab.core.randomness import generator
from gpulab.core.records import Records, is_structured
from gpulab.core.tensor import Tensor, checked, operand
from gpulab.errors import ArgumentError, ArgumentTypeError, OutOfMemoryError
from gpulab.ops.checks import as_shape
from gpulab.runtime.array import Array
from gpulab.runtime.device import Device, resolve_device
from gpulab.runtime.dtypes import host_array
from gpulab.runtime.transfer import download_all, filled, upload, write
from gpulab.wgsl.scalars import FLOAT32, UINT32

Place = str | Device


@explains_arguments
def tensor(
    data: Any, dtype: Any = None, device: Place = "gpu", requires_grad: bool = False
) -> Tensor:
    """A tensor that holds a copy of `data`: a number, nested lists or any kind of array.

    float64 becomes float32, int64 becomes int32 if every value fits, and bool becomes a mask.
    A NumPy structured array becomes records, for a kernel's array of structs.
    """
    if is_structured(data, dtype, requires_grad):
        return cast(Tensor, Records(np.asarray(data), resolve_device(device)))
    _dtype(dtype)  # For its warning.
    values = host_array(data, dtype)
    is_mask = is_bool(dtype) or (dtype is None and values.dtype == UINT32 and holds_bool(data))
    return _leaf(upload(values, resolve_device(device)), requires_grad, is_mask)


@explains_arguments
def empty(
    shape: Any, dtype: Any = None, device: Place = "gpu", requires_grad: bool = False
) -> Tensor:
    """A tensor that holds whatever its memory held before, for a kernel to fill."""
    sizes = _sizes("empty", shape)
    array = Array.empty(sizes, _dtype(dtype), resolve_device(device))
    return _leaf(array, requires_grad, is_bool(dtype))


@explains_arguments
def full(
    shape: Any, value: float, dtype: Any = None, device: Place = "gpu", requires_grad: bool = False
) -> Tensor:
    """A tensor that holds `value` everywhere. Its type is float32 unless `dtype` says otherwise."""
    wanted = _dtype(dtype)
    number = host_array(operand("full", value), bool if is_bool(dtype) else wanted)
    array = filled(_sizes("full", shape), number.item(), number.dtype, resolve_device(device))
    return _leaf(array, requires_grad, is_bool(dtype))


@explains_arguments
def zeros(
    shape: Any, dtype: Any = None, device: Place = "gpu", requires_grad: bool = False
) -> Tensor:
    """A tensor of zeros."""
    return full(shape, 0, dtype, device, requires_grad)


@explains_arguments
def ones(
    shape: Any, dtype: Any = None, device: Place = "gpu", requires_grad: bool = False
) -> Tensor:
    """A tensor of ones."""
    return full(shape, 1, dtype, device, requires_grad)


@explains_arguments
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


@warns_of_loose_sizes
@explains_arguments
def randn(
    shape: Any,
    seed: int | None = None,
    dtype: Any = None,
    device: Place = "gpu",
    requires_grad: bool = False,
) -> Tensor:
    """Standard normal values, as in `randn((3, 4))`. A `seed` gives the same ones on any device."""
    if (dtype := _dtype(dtype)).kind != "f":
        raise ArgumentTypeError(f"randn gives floats, not {dtype}.")
    result = empty(shape, dtype, device, requires_grad)  # First, so that too much fails quickly.
    write(result._array, generator(seed).standard_normal(result.shape, np.float32))
    return result


def to_numpy(*tensors: Tensor) -> tuple[np.ndarray, ...]:
    """A tuple of the tensors' values as NumPy arrays, with one wait for the GPU instead of many."""
    return tuple(download_all([checked("to_numpy", x)._array for x in tensors]))


def _leaf(array: Array, requires_grad: bool, is_mask: bool) -> Tensor:
    result = Tensor(array, is_mask=is_mask)
    result.requires_grad = requires_grad
    return result


def _dtype(dtype: Any) -> np.dtype:
    return FLOAT32 if dtype is None else asked_dtype(dtype)


def _sizes(name: str, shape: Any) -> tuple[int, ...]:
    sizes = as_shape(name, shape)
    if min(sizes, default=0) < 0:
        raise ArgumentError(f"{name}: a shape cannot have a negative size, as {sizes} does.")
    return sizes
