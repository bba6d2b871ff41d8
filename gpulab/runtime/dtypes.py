"""How data on the host becomes one of the four element types."""

from typing import Any

import numpy as np

from gpulab.errors import ArgumentError, ArgumentTypeError
from gpulab.wgsl.scalars import FLOAT16, FLOAT32, INT32, UINT32

PACKED = np.dtype("V1")  # The bytes of records, whose types are checked field by field instead.


def as_dtype(wanted: Any) -> np.dtype:
    """The element type that stands for `wanted`: float64 gives float32, bool gives uint32."""
    try:
        dtype = np.dtype(wanted)
    except (TypeError, ValueError):
        dtype = None
    if dtype is None or dtype.kind not in "fiub":
        hint = (
            " A shape is one argument, as in gl.zeros((2, 3))." if isinstance(wanted, int) else ""
        )
        raise ArgumentTypeError(
            f'A tensor cannot hold {wanted!r}. Use "float32", "float16", "int32" or "uint32".'
            + hint
        )
    if dtype.kind == "f":
        return FLOAT16 if dtype.itemsize == 2 else FLOAT32
    return INT32 if dtype.kind == "i" else UINT32


def float_type(*dtypes: np.dtype) -> np.dtype:
    """The type of a result that must be a float: float16 only if every float going in is."""
    return FLOAT16 if FLOAT16 in dtypes and FLOAT32 not in dtypes else FLOAT32


def host_array(data: Any, dtype: Any = None) -> np.ndarray:
    """`data` as a contiguous NumPy array of one of the four types."""
    array = _numbers(data)
    target = as_dtype(array.dtype if dtype is None else dtype)
    if dtype is not None and np.dtype(dtype).kind == "b":
        array = array != 0
    if target.kind in "iu" and array.dtype != target and array.size:
        low, high, bounds = array.min(), array.max(), np.iinfo(target)
        if not bounds.min <= float(low) <= float(high) <= bounds.max:
            raise ArgumentError(
                f"Values from {low} to {high} do not fit {target}, which holds {bounds.min} to "
                f'{bounds.max}. Pass dtype="float32" if rounding will do.'
            )
    with np.errstate(over="ignore"):  # A float too large for the type becomes infinity.
        return np.asarray(array, dtype=target, order="C")


def _numbers(data: Any) -> np.ndarray:
    if hasattr(data, "detach"):  # A PyTorch tensor converts only once it is off its graph.
        data = data.detach()
        data = data.float() if str(data.dtype) == "torch.bfloat16" else data
    try:
        array = np.asarray(data)
    except ValueError as error:
        raise ArgumentError(
            "This data is ragged: a tensor needs every row to have the same length."
        ) from error
    except TypeError as error:
        raise ArgumentTypeError(f"A tensor cannot be made from this data: {error}") from error
    if np.ma.is_masked(data):
        raise ArgumentError("A tensor has no mask. Choose a value for the gaps with .filled().")
    if array.dtype.kind == "O" and all(isinstance(item, int | float) for item in array.flat):
        array = np.array(array.tolist())
        if array.dtype.kind == "O":
            raise ArgumentError("These whole numbers do not fit 64 bits. Write them as floats.")
    if array.dtype.kind not in "fiub":
        kinds = {"c": "complex numbers", "U": "text", "S": "text", "O": "Python objects"}
        found = kinds.get(array.dtype.kind, array.dtype)
        raise ArgumentTypeError(f"A tensor holds real numbers, but this data holds {found}.")
    return array
