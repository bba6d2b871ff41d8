"""Python's numbers, sequences and dicts as the scalars of a uniform, checked against its type."""

import struct
from collections.abc import Mapping
from typing import Any

import numpy as np

from gpulab.errors import ArgumentError, ArgumentTypeError
from gpulab.wgsl.layout import ArrayType, StructType, Type
from gpulab.wgsl.scalars import FLOAT16, FLOAT32, INT32, UINT32

FORMATS = {FLOAT32: "f", FLOAT16: "e", INT32: "i", UINT32: "I"}  # For the struct module.


def flatten_fields(prefix: str, fields: Mapping[str, Type], values: Mapping[str, Any]) -> list:
    flat = []
    for name, type in fields.items():
        if name not in values:
            raise ArgumentTypeError(
                f"The uniform field {prefix}{name} ({type}) has no value: pass {name}=..."
            )
        flat += _flatten(prefix + name, type, values[name])
    return flat


def _flatten(name: str, type: Type, value: Any) -> list:
    """The scalars of one field, checked."""
    if isinstance(type, StructType):
        fields = type.member_types
        if not isinstance(value, Mapping):
            raise ArgumentTypeError(f"{name} is a struct: give a dict of {', '.join(fields)}.")
        return flatten_fields(f"{name}.", fields, value)
    if isinstance(type, ArrayType) or type.shape:
        items = list(value) if np.iterable(value) else [value]
        if len(items) != type.count:
            raise ArgumentError(
                f"The uniform field {name} ({type}) takes {type.count} values, not {len(items)}."
            )
        return [scalar for item in items for scalar in _flatten(name, type.element, item)]
    is_whole = type.dtype.kind != "f"
    if not hasattr(value, "__index__" if is_whole else "__float__") or np.ndim(value):
        wanted = "a whole number" if is_whole else "a number"
        raise ArgumentTypeError(f"The uniform field {name} ({type}) takes {wanted}, not {value!r}.")
    try:
        struct.pack("<" + FORMATS[type.dtype], value)
    except (TypeError, OverflowError, struct.error):
        raise ArgumentError(f"{name}={value!r} does not fit its type, {type}.") from None
    return [value]
