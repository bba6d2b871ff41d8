"""NumPy's structured arrays as WGSL's arrays of structs: the same fields, with other padding."""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gpulab.wgsl.interface import Binding
from gpulab.wgsl.layout import ArrayType, Numeric, StructType, Type, dtypes_in, lay_out


class Field(NamedTuple):
    """Where the scalars of one member lie, in one element of an array."""

    path: tuple[str, ...]  # Member names, from the outermost struct in.
    dtype: np.dtype
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    def of(self, records: np.ndarray) -> np.ndarray:
        """This member of a structured array, as a view."""
        for name in self.path:
            records = records[name]
        return records

    def __str__(self) -> str:
        return ".".join(self.path) + (str(list(self.shape)) if self.shape else "")


class Layout(NamedTuple):
    """How each element of an array is laid out. Types that agree on this can share a buffer."""

    fields: tuple[Field, ...]
    stride: int

    def view(self, field: Field, memory: np.ndarray) -> np.ndarray:
        """One member of every element, in place in an array's bytes."""
        shape, strides = (memory.nbytes // self.stride, *field.shape), (self.stride, *field.strides)
        return np.ndarray(shape, field.dtype, memory, field.offset if shape[0] else 0, strides)


@lru_cache(maxsize=256)
def layout_of(element: Type) -> Layout:
    return Layout(tuple(_fields(element, (), 0, (), ())), ArrayType(element, 1).stride)


def _fields(type: Type, path: tuple, offset: int, shape: tuple, strides: tuple) -> Iterator[Field]:
    if isinstance(type, StructType):
        for name, (start, member) in type.members.items():
            yield from _fields(member, (*path, name), offset + start, shape, strides)
    elif isinstance(type, ArrayType) or type.shape:
        yield from _fields(
            type.element, path, offset, (*shape, type.count), (*strides, type.stride)
        )
    else:
        yield Field(path, type.dtype, offset, shape, strides)


def likely_struct(members: dict[str, tuple[Type, tuple[int, ...]]]) -> StructType:
    """The struct that a kernel probably declares for these members, each a type and a shape."""
    typed: list[tuple[str, Type, int | None, int | None]] = []
    for name, (type, shape) in members.items():
        if isinstance(type, Numeric) and len(shape) <= 2 and set(shape) <= {2, 3, 4}:
            type, shape = Numeric(type.dtype, shape), ()
        for count in reversed(shape):
            type = ArrayType(type, count)
        typed.append((name, type, None, None))
    return lay_out("record", typed)


@lru_cache(maxsize=1024)
def misreading(buffer: Binding, shape: tuple[int, ...], dtype: np.dtype) -> str:
    """How a buffer would misread a plain tensor's bytes, or "" if it would not."""
    type = buffer.type
    if isinstance(type, StructType):  # A struct that holds nothing but an array is that array.
        (_, type), *others = type.members.values()
        if others:
            return ""
    if not isinstance(type, ArrayType):
        return ""
    element, way_out = type.element, "Pass gl.tensor of a NumPy structured array."
    scalars = sum(math.prod(field.shape) for field in layout_of(element).fields)
    slots = type.stride // dtype.itemsize
    row_lengths = {math.prod(shape[axis:]) for axis in range(1, len(shape))}
    is_tight = scalars in row_lengths and slots not in row_lengths
    if len(dtypes_in(element)) > 1 and dtype.kind == "f":
        return f"{element} mixes types, and its other members will get {dtype}'s bits. {way_out}"
    if scalars < slots and dtypes_in(element) == {dtype} and (is_tight or math.prod(shape) % slots):
        if not isinstance(element, StructType):
            way_out = f"Pad each to {slots} numbers, or bind a plain array of scalars."
        return (
            f"an array of {element} has a stride of {type.stride} bytes, but a tensor of shape "
            f"{shape} packs them {scalars * dtype.itemsize} bytes apart. {way_out}"
        )
    return ""
