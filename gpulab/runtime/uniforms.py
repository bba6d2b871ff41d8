"""Packing a call's keywords into the bytes of a uniform, with WGSL's padding."""

import struct
from collections.abc import Mapping
from typing import Any

import numpy as np

from gpulab.errors import ArgumentError, ArgumentTypeError
from gpulab.rounding import round_up
from gpulab.wgsl.interface import Binding
from gpulab.wgsl.layout import ArrayType, Numeric, StructType, Type, scalars_in
from gpulab.wgsl.scalars import FLOAT16, FLOAT32, INT32, UINT32

_FORMATS = {FLOAT32: "f", FLOAT16: "e", INT32: "i", UINT32: "I"}


class Packer:
    """Turns keyword values into the bytes of one uniform variable."""

    def __init__(self, uniform: Binding) -> None:
        self.variable, self.fields = uniform.name, uniform.fields
        self._all_scalars = all(_is_scalar(type) for type in self.fields.values())
        codes, end = "<", 0
        for offset, dtype in scalars_in(uniform.type):
            codes += f"{offset - end}x{_FORMATS[dtype]}"  # Padding, then the value.
            end = offset + dtype.itemsize
        self._struct = struct.Struct(f"{codes}{round_up(uniform.type.size, 16) - end}x")

    def pack(self, values: Mapping[str, Any]) -> bytes:
        """Fields go by name, or all together as a dict under the variable's own name."""
        if self.variable in values and isinstance(values[self.variable], Mapping):
            values = values[self.variable]
        if self._all_scalars:
            try:
                return self._struct.pack(*map(values.__getitem__, self.fields))
            except (KeyError, TypeError, OverflowError, struct.error):
                pass  # The careful path below says which field is at fault.
        return self._struct.pack(*_flatten_fields("", self.fields, values))


def _is_scalar(type: Type) -> bool:
    return isinstance(type, Numeric) and not type.shape


def _flatten_fields(prefix: str, fields: Mapping[str, Type], values: Mapping[str, Any]) -> list:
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
        return _flatten_fields(f"{name}.", fields, value)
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
        struct.pack("<" + _FORMATS[type.dtype], value)
    except (TypeError, OverflowError, struct.error):
        raise ArgumentError(f"{name}={value!r} does not fit its type, {type}.") from None
    return [value]
