"""WGSL's types, and how each is laid out in memory."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gpulab.rounding import round_up
from gpulab.wgsl.scalars import ABSTRACT_FLOAT, ABSTRACT_INT, BOOL, FLOAT16, SUFFIXES, WGSL_NAMES

SCALARS = {"bool": BOOL} | {name: dtype for dtype, name in WGSL_NAMES.items()}
# Such as vec4, vec4f or mat2x3h. A last letter stands for the type in angle brackets.
VECTOR_OR_MATRIX = re.compile(r"(?:vec|mat(?P<columns>[234])x)(?P<rows>[234])(?P<letter>[fhiu]?)")
_SCALAR_NAMES = WGSL_NAMES | {
    BOOL: "bool",
    ABSTRACT_INT: "abstract integer",
    ABSTRACT_FLOAT: "abstract float",
}


@dataclass(frozen=True)
class Numeric:
    """A scalar or atomic, of shape (); a vector, (n,); or a matrix, (columns, rows)."""

    dtype: np.dtype
    shape: tuple[int, ...] = ()
    is_atomic: bool = False

    @cached_property
    def element(self) -> Numeric:
        """A matrix's column, or a vector's component."""
        return Numeric(self.dtype, self.shape[1:])

    @property
    def count(self) -> int:
        """How many columns or components there are. A scalar is its own one component."""
        return self.shape[0] if self.shape else 1

    @cached_property
    def stride(self) -> int:
        """The bytes from one column or component to the next."""
        return self.element.align

    @cached_property
    def size(self) -> int:
        """The bytes that one value takes."""
        return self.count * self.stride if self.shape else self.narrowest

    @cached_property
    def align(self) -> int:
        """What every address of such a value is a multiple of. A vec3 is aligned like a vec4."""
        if not self.shape:
            return self.narrowest
        return self.narrowest * (2 if self.shape[-1] == 2 else 4)

    @property
    def narrowest(self) -> int:
        """The bytes of the smallest scalar inside, which is the checker's unit of memory."""
        return 2 if self.dtype == FLOAT16 else 4

    def __str__(self) -> str:
        scalar, sides = _SCALAR_NAMES[self.dtype], "x".join(map(str, self.shape))
        if self.is_atomic:
            return f"atomic<{scalar}>"
        return [scalar, f"vec{sides}<{scalar}>", f"mat{sides}<{scalar}>"][len(self.shape)]


@dataclass(frozen=True)
class ArrayType:
    """`count` elements in a row. A count of 0 stands for as many as the buffer holds."""

    element: Type
    count: int

    @cached_property
    def stride(self) -> int:
        return round_up(self.element.size, self.element.align)

    @property
    def size(self) -> int:
        return self.count * self.stride

    @property
    def align(self) -> int:
        return self.element.align

    @property
    def narrowest(self) -> int:
        return self.element.narrowest

    def __str__(self) -> str:
        return (
            f"array<{self.element}, {self.count}>" if self.count > 0 else f"array<{self.element}>"
        )


@dataclass(frozen=True, eq=False)
class StructType:
    """A struct: the offset and the type of each member, by name."""

    name: str
    members: dict[str, tuple[int, Type]]
    size: int
    align: int
    narrowest: int

    @cached_property
    def member_types(self) -> dict[str, Type]:
        return {name: type for name, (_, type) in self.members.items()}

    def __str__(self) -> str:
        return self.name


Type = Numeric | ArrayType | StructType


def vector_or_matrix(spelled: re.Match[str], scalar: Type | None) -> Numeric:
    """The type that `VECTOR_OR_MATRIX` matched, given the type in its angle brackets, if any."""
    dtype = scalar.dtype if isinstance(scalar, Numeric) else SUFFIXES[spelled["letter"]]
    return Numeric(dtype, tuple(int(side) for side in spelled.group("columns", "rows") if side))


def lay_out(struct: str, members: list[tuple[str, Type, int | None, int | None]]) -> StructType:
    """Place a struct's members. Each is a name, a type, and any `@align` and `@size`."""
    placed, end, widest = {}, 0, 1
    for name, type, align, size in members:
        align = align or type.align
        offset = round_up(end, align)
        placed[name] = (offset, type)
        end, widest = offset + (size or type.size), max(widest, align)
    narrowest = min(type.narrowest for _, type in placed.values())
    return StructType(struct, placed, round_up(end, widest), widest, narrowest)


def dtypes_in(type: Type) -> set[np.dtype]:
    """The types of the scalars inside."""
    if isinstance(type, StructType):
        return {dtype for member in type.member_types.values() for dtype in dtypes_in(member)}
    return dtypes_in(type.element) if isinstance(type, ArrayType) else {type.dtype}


def scalars_in(type: Type, offset: int = 0) -> Iterator[tuple[int, np.dtype]]:
    """The offset and the type of every scalar inside, in order."""
    if isinstance(type, StructType):
        for start, member in type.members.values():
            yield from scalars_in(member, offset + start)
    elif isinstance(type, ArrayType) or type.shape:
        for index in range(type.count):
            yield from scalars_in(type.element, offset + index * type.stride)
    else:
        yield offset, type.dtype


def fitted(type: Type, nbytes: int) -> Type:
    """`type`, with its runtime-sized array, of count 0, as long as `nbytes` allow."""
    if isinstance(type, ArrayType) and not type.count:
        return ArrayType(type.element, max(nbytes, 0) // type.stride)
    if isinstance(type, StructType):
        name, (offset, last) = list(type.members.items())[-1]
        last = fitted(last, nbytes - offset)
        members = type.members | {name: (offset, last)}
        return replace(type, members=members, size=offset + last.size)
    return type


def path_to(type: Type, offset: int, target: Type) -> list[int | str]:
    """The indices and member names that lead from `type` to the `target` at byte `offset`."""
    path: list[int | str] = []
    while type != target:
        if isinstance(type, StructType):
            name = [name for name, (start, _) in type.members.items() if start <= offset][-1]
            start, type = type.members[name]
            path.append(name)
            offset -= start
        elif isinstance(type, ArrayType) or type.shape:
            index, offset = divmod(offset, type.stride)
            path.append(index)
            type = type.element
        else:
            break
    return path
