"""Masks: tensors of bool, which a buffer cannot hold. A mask is uint32 with `_is_mask` set.

Plain uint32 would wrap round in `2 * mask - 1`, and would pass for indices in `x[mask]`. So these
rules say when a result is still a mask, and when a mask counts as signed.
"""

from typing import Any

import numpy as np

from gpulab.caller import warn
from gpulab.wgsl.scalars import INT32


def is_mask(value: Any) -> bool:
    return getattr(value, "_is_mask", False)


def is_bool(dtype: Any) -> bool:
    """Whether a `dtype=` argument asks for a mask."""
    return dtype is not None and np.dtype(dtype).kind == "b"


def holds_bool(data: Any) -> bool:
    """Whether a tensor, an array, a list or a number is all True and False."""
    return is_mask(data) if hasattr(data, "_array") else np.asarray(data).dtype == bool


def is_logic(name: str, a: Any, b: Any) -> bool:
    """Whether an op is `and` or `or` under another name, so that its result is a mask."""
    are_bool = all(is_mask(x) or isinstance(x, bool) for x in (a, b))
    if are_bool and name == "add":
        warn(
            "Adding masks counts here, so True + True is 2, where NumPy and PyTorch give True. "
            'Write a | b for "or", or a.astype("int32") + b to count.'
        )
    return are_bool and name in ("mul", "maximum", "minimum", "where")


def as_numbers(*operands: Any) -> list[Any]:
    """The operands of arithmetic. With nothing else to decide the type, a mask is signed."""
    if all(is_mask(x) or isinstance(x, int) for x in operands):
        return [x.astype(INT32) if is_mask(x) else x for x in operands]
    return list(operands)


def reduced(name: str, result: Any) -> Any:
    """The result of reducing a mask. A count is signed, and `max` and `min` are `any` and `all`."""
    result._is_mask = name in ("max", "min")
    return result.astype(INT32) if name == "sum" else result


def survives_writing(values: Any) -> bool:
    """Whether a mask is still one after these values went into it. If not, that is a warning."""
    is_tensor = hasattr(values, "_array")
    if is_mask(values) or (not is_tensor and np.isin(values, (0, 1)).all()):
        return True
    warn(
        "Numbers were written into a mask, so from here on it is plain uint32, which wraps round "
        'below 0. Write `values != 0` into it, or start from mask.astype("int32").'
    )
    return False
