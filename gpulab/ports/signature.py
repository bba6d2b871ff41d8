"""Reads a CUDA or OpenCL kernel's parameters, and lines arguments up with them.

A driver copies arguments as raw bytes, so a missing one, or an int where a float belongs, would
give a crash or a wrong answer with no message.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from gpulab.errors import ArgumentTypeError, ShaderError
from gpulab.ports.launch import whole_number
from gpulab.ports.rendering import KernelSource

_NOT_SIGNATURE = re.compile(
    r"//[^\n]*|/\*.*?\*/|__launch_bounds__\s*\([^{]*?\)|__attribute__\s*\(\([^{]*?\)\)+", re.DOTALL
)
_KERNEL = re.compile(r"\b(?:__global__|__kernel|kernel)\s[\w\s]*?\b(\w+)\s*\(([^()]*)\)\s*\{")
_QUALIFIERS = {"const", "volatile", "restrict", "__restrict", "__restrict__"}
_NOT_FLOAT = re.compile(r"\b(?:double|unsigned|size_t|u?(?:char|short|int|long))(?:\d+(?:_t)?)?\b")
_SCALAR_TYPES: dict[str, Any] = {
    "float": np.float32,
    "int": np.int32,
    "uint": np.uint32,
    "unsigned": np.uint32,
    "unsigned int": np.uint32,
}


@dataclass(frozen=True)
class Parameter:
    """One parameter of a kernel. `type` has no qualifiers, and ends in * for a pointer."""

    name: str
    type: str

    @property
    def is_shared(self) -> bool:
        """Whether this is OpenCL's way to ask for shared memory that is sized at launch."""
        return not {"__local", "local"}.isdisjoint(self.type.split())

    @property
    def is_buffer(self) -> bool:
        """Whether an input or the output goes here."""
        return "*" in self.type and not self.is_shared


class Signature:
    """The name and the parameters of the one kernel function in a program."""

    def __init__(self, program: KernelSource) -> None:
        found = _KERNEL.findall(_NOT_SIGNATURE.sub(" ", program.text))
        if len(found) != 1:
            raise ShaderError(
                f"{program.name} must define exactly one kernel, as `__global__ void f(...) {{` in "
                f"CUDA or `__kernel void f(...) {{` in OpenCL, but it has {len(found)}."
            )
        self._label = program.name
        self.entry_point, declarations = found[0]
        self.parameters = [_parameter(each) for each in declarations.split(",") if each.strip()]

    def arguments(
        self, buffers: Sequence[Any], scalars: Mapping[str, Any], shared: Any = None
    ) -> tuple[Any, ...]:
        """A value for each parameter: `buffers` in order, and `scalars` by name."""
        pointers = [each.name for each in self.parameters if each.is_buffer]
        if len(pointers) != len(buffers):
            raise ArgumentTypeError(
                f"{self._label} has {len(pointers)} pointers ({', '.join(pointers)}), but "
                f"the call has {len(buffers) - 1} input(s) and one output. Give each one pointer."
            )
        values = dict(zip(pointers, buffers, strict=True))
        for parameter in self.parameters:
            if parameter.is_shared:
                if shared is None:
                    raise ArgumentTypeError(
                        f"{self._label}: {parameter.name} points to shared memory, but the launch "
                        "asks for none. Give its size in Launch(shared_bytes=...)."
                    )
                values[parameter.name] = shared
            elif not parameter.is_buffer:
                values[parameter.name] = self._scalar(parameter, scalars)
            elif _NOT_FLOAT.search(parameter.type):
                raise ArgumentTypeError(
                    f"{self._label}: {parameter.name} is declared `{parameter.type}`, but arrays "
                    "arrive as float32. Declare it as a pointer to float."
                )
        return tuple(values[each.name] for each in self.parameters)

    def _scalar(self, parameter: Parameter, scalars: Mapping[str, Any]) -> np.generic:
        what = f"{self._label}: the parameter `{parameter.type} {parameter.name}`"
        dtype = _SCALAR_TYPES.get(parameter.type)
        if dtype is None:
            raise ArgumentTypeError(f"{what} must be an int, an unsigned int or a float.")
        if parameter.name not in scalars:
            raise ArgumentTypeError(
                f"{what} has no value. Give it one in Launch(scalars=...), or as an option of "
                "ports.register."
            )
        value = scalars[parameter.name]
        if dtype is not np.float32:
            return dtype(whole_number(what, value, np.iinfo(dtype).min, np.iinfo(dtype).max))
        if not isinstance(value, Real):
            raise ArgumentTypeError(f"{what} must be a number, not {value!r}.")
        return dtype(value)


def _parameter(declaration: str) -> Parameter:
    words = [word for word in re.findall(r"\w+|\*", declaration) if word not in _QUALIFIERS]
    *type_words, name = words or [""]
    return Parameter(name, " ".join(type_words) + (" *" if "[" in declaration else ""))
