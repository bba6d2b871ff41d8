"""What a kernel asks of its caller and of the device, read from its source."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gpulab.errors import ArgumentError, ShaderError
from gpulab.rounding import round_up
from gpulab.wgsl.declarations import Outline
from gpulab.wgsl.layout import StructType, Type, dtypes_in
from gpulab.wgsl.scalars import WGSL_NAMES


@dataclass(frozen=True, eq=False)
class Binding:
    """A storage buffer or a uniform. A runtime-sized array counts as one element long."""

    name: str
    group: int
    number: int
    type: Type
    writable: bool
    used: bool

    @cached_property
    def dtypes(self) -> list[np.dtype]:
        """The types of tensor that can fill a buffer."""
        return [dtype for dtype in WGSL_NAMES if dtype in dtypes_in(self.type)]

    @cached_property
    def fields(self) -> dict[str, Type]:
        """The keywords that fill a uniform: a struct's members, or else the variable itself."""
        if isinstance(self.type, StructType):
            return self.type.member_types
        return {self.name: self.type}


@dataclass(frozen=True)
class Interface:
    """One entry point. Its buffers and its uniforms are each in binding order."""

    entry_point: str
    has_other_entry_points: bool
    buffers: tuple[Binding, ...]
    uniforms: tuple[Binding, ...]
    workgroup_size: tuple[int, int, int]
    workgroup_bytes: int
    constants: dict[str, float]  # Override values, keyed as wgpu wants them: by @id, or by name.

    @cached_property
    def field_names(self) -> set[str]:
        """The fields of all the uniforms."""
        return {name for uniform in self.uniforms for name in uniform.fields}


def reflect(text: str, entry_point: str | None, overrides: Mapping[str, float]) -> Interface:
    """The interface of `entry_point`, or of the only one there is."""
    outline = Outline(text, overrides)
    entries = outline.entry_points
    entry_point = _chosen(entry_point, entries)
    used = outline.reachable(entry_point)

    workgroup_bytes = 0
    for name, found in outline.declarations.items():
        if name in used and found.space == "workgroup":
            workgroup_bytes += round_up(outline.type_of(name).size, 16)
        elif name in used and found.kind == "override" and "=" not in found.rest:
            outline.value(name)  # Raises unless it was given.
        elif name in used and "binding" in found.attributes and not found.space:
            raise ShaderError(f"{name} is a texture or a sampler; a Kernel binds only buffers.")

    sides = outline.declarations[entry_point].attributes["workgroup_size"]
    x, y, z = [*map(outline.number, sides), 1, 1][:3]
    return Interface(
        entry_point,
        has_other_entry_points=len(entries) > 1,
        buffers=_bindings(outline, "storage", used),
        uniforms=_bindings(outline, "uniform", used),
        workgroup_size=(x, y, z),
        workgroup_bytes=workgroup_bytes,
        constants={outline.override_key(name): outline.value(name) for name in overrides},
    )


def _chosen(entry_point: str | None, entries: list[str]) -> str:
    if not entries:
        raise ShaderError("This source has no entry point: mark a function with @compute.")
    if entry_point is None and len(entries) == 1:
        return entries[0]
    if entry_point not in entries:
        raise ArgumentError(
            f"entry_point={entry_point!r} names none of this source's entry points: "
            f"choose from {', '.join(entries)}."
        )
    return entry_point


def _bindings(outline: Outline, space: str, used: set[str]) -> tuple[Binding, ...]:
    bindings = []
    for name, found in outline.declarations.items():
        if found.space == space and "binding" in found.attributes:
            group = outline.number(found.attributes["group"][0])
            number = outline.number(found.attributes["binding"][0])
            writable = found.access == "read_write"
            bindings.append(
                Binding(name, group, number, outline.type_of(name), writable, name in used)
            )
    return tuple(sorted(bindings, key=lambda binding: (binding.group, binding.number)))
