"""Packing a call's keywords into the bytes of a uniform, with WGSL's padding."""

import struct
from collections.abc import Mapping
from typing import Any

from gpulab.rounding import round_up
from gpulab.wgsl.interface import Binding
from gpulab.wgsl.layout import Numeric, Type, scalars_in
from gpulab.wgsl.values import FORMATS, flatten_fields


class Packer:
    """Turns keyword values into the bytes of one uniform variable."""

    def __init__(self, uniform: Binding) -> None:
        self.variable, self.fields = uniform.name, uniform.fields
        self._all_scalars = all(_is_scalar(type) for type in self.fields.values())
        codes, end = "<", 0
        for offset, dtype in scalars_in(uniform.type):
            codes += f"{offset - end}x{FORMATS[dtype]}"  # Padding, then the value.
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
        return self._struct.pack(*flatten_fields("", self.fields, values))


def _is_scalar(type: Type) -> bool:
    return isinstance(type, Numeric) and not type.shape
