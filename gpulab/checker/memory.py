"""Variables, and references to their parts: the things that WGSL loads from and stores to."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from gpulab.checker import values
from gpulab.checker.batch import Lanes
from gpulab.checker.races import Shadow
from gpulab.wgsl.layout import Numeric, StructType, Type, path_to


@dataclass(eq=False)
class Memory:
    """The bytes of a variable, in WGSL's layout.

    A workgroup variable has one copy for each workgroup of the batch, end to end, and a local one
    a copy for each lane. `written` is as long as `data`, and zero wherever nothing has written; it
    is None if all is written. `shape` is that of the tensor behind a storage buffer.
    """

    name: str
    space: str
    type: Type
    data: np.ndarray
    written: np.ndarray | None = None
    writable: bool = True
    shape: tuple[int, ...] = ()
    shadow: Shadow = field(default_factory=dict)

    def path_to(self, offset: int, target: Type) -> list[int | str]:
        """The indices and member names of the `target` at byte `offset`."""
        return path_to(self.type, int(offset) % max(self.type.size, 1), target)


@dataclass(slots=True)
class Reference:
    """A part of a `Memory`, at a byte `offset` that each lane has for itself.

    Every offset is safe to read. A lane whose index was out of bounds is false in `valid`: it loads
    zero and stores nothing. `vector` is the vector of which this is one component.
    """

    memory: Memory
    type: Type
    offset: np.ndarray
    valid: np.ndarray | None = None
    vector: Reference | None = None

    def member(self, name: str) -> Reference:
        """`self.name`, of a struct."""
        assert isinstance(self.type, StructType)
        start, type = self.type.members[name]
        return Reference(self.memory, type, self.offset + start, self.valid)

    def element(self, index: np.ndarray | int, valid: np.ndarray | None = None) -> Reference:
        """`self[index]`, of an array, a matrix or a vector."""
        type = self.type
        assert not isinstance(type, StructType)
        if self.valid is not None:
            valid = self.valid if valid is None else valid & self.valid
        vector = self if isinstance(type, Numeric) and len(type.shape) == 1 else None
        return Reference(
            self.memory, type.element, self.offset + index * type.stride, valid, vector
        )

    def slots(self, offset: np.ndarray) -> np.ndarray:
        """Where the scalars of the scalar or vector at `offset` lie in `scalars(bytes)`."""
        assert isinstance(self.type, Numeric)
        first = offset // self.type.narrowest
        return first + np.arange(self.type.count)[:, None] if self.type.shape else first

    def scalars(self, data: np.ndarray, kind: str = "") -> np.ndarray:
        """Bytes seen as this type's scalars, or as a NumPy `kind` as wide. A bool takes a word."""
        assert isinstance(self.type, Numeric)
        width, kind = self.type.narrowest, kind or self.type.dtype.kind.replace("b", "u")
        return data[: len(data) - len(data) % width].view(f"{kind}{width}")

    def read(self) -> np.ndarray:
        """The scalar or vector here, with no checks."""
        assert isinstance(self.type, Numeric)
        scalars = self.scalars(self.memory.data)
        if not len(scalars):
            return values.zero(self.type)
        value = scalars.take(self.slots(self.offset), mode="clip")
        if self.valid is not None:
            value = np.where(self.valid, value, 0)
        return value.astype(self.type.dtype, copy=False)

    def write(self, lanes: Lanes, value: np.ndarray) -> None:
        """Store the scalar or vector `value`, with no checks. Of racing lanes, the last wins."""
        self.scalars(self.memory.data)[self.slots(lanes.pick(self.offset))] = lanes.pick(value)


@dataclass(eq=False)
class Register:
    """A local scalar or vector, kept as a value because most of a kernel's work is on these.

    `holders` is how many lanes declared it. `unwritten` marks the components that a `var` declared
    in a loop with no initial value has yet to be given.
    """

    name: str
    value: np.ndarray
    holders: int
    unwritten: np.ndarray | None = None

    def write(self, lanes: Lanes, value: np.ndarray, index: np.ndarray | None = None) -> None:
        """Store `value` in all of it, or in the component `index`."""
        value = value.astype(self.value.dtype, copy=False)
        if index is None and lanes.count == self.holders:
            # With no mask, a loop counter stays one number for all lanes.
            self.value, self.unwritten = value, None
            return
        mask = lanes.mask
        if index is not None:
            mask = mask & (np.arange(len(self.value))[:, None] == index)
        self.value = np.where(mask, value, self.value)
        if self.unwritten is not None:
            self.unwritten = self.unwritten & ~mask


@dataclass(slots=True)
class Component:
    """`register[index]`."""

    register: Register
    index: np.ndarray


Place = Reference | Register | Component


@dataclass(slots=True)
class Pointer:
    """`&place`: unlike the place itself, a value that is not loaded from when it is used."""

    place: Place
