"""`Records`: what `gl.tensor` makes of a NumPy structured array, for an `array<Particle>`."""

import math
from typing import Any, NoReturn

import numpy as np

from gpulab.errors import ArgumentError, ArgumentTypeError, UnknownNameError
from gpulab.runtime.array import Array
from gpulab.runtime.device import Device
from gpulab.runtime.dtypes import PACKED, host_array
from gpulab.runtime.transfer import download, upload
from gpulab.wgsl.interface import Binding
from gpulab.wgsl.layout import ArrayType, Numeric, StructType, Type
from gpulab.wgsl.records import Layout, layout_of, likely_struct
from gpulab.wgsl.scalars import UINT32, WGSL_NAMES


class Records:
    """Structs for a kernel to read and write. They have no arithmetic and no gradient.

    Only a kernel knows the layout for certain: three floats may be a `vec3f` or an `array<f32, 3>`.
    So they start in the likely layout, and are packed again for a kernel that declares another.
    """

    def __init__(self, values: np.ndarray, device: Device | None) -> None:
        self.shape, self.size, self.dtype = values.shape, values.size, values.dtype
        self.device = "cpu" if device is None else "gpu"
        self._pack(values, layout_of(_likely_type(values.dtype)), device)

    def numpy(self) -> np.ndarray:
        """A copy as a structured array, of the type that it was made from."""
        memory, values = download(self._words), np.zeros(self.size, self.dtype)
        for field in self._layout.fields:
            field.of(values)[...] = self._layout.view(field, memory)
        return values.reshape(self.shape)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self.numpy(), dtype)

    def __len__(self) -> int:
        return len(np.broadcast_to(0, self.shape))

    def __getitem__(self, key: Any) -> NoReturn:
        raise ArgumentTypeError(f"Records are for kernels. To read them, write .numpy()[{key!r}].")

    def __getattr__(self, name: str) -> NoReturn:
        raise UnknownNameError(f"Records have no {name}. They are for kernels, and for .numpy().")

    def __deepcopy__(self, memo: dict) -> "Records":
        return Records(self.numpy(), self._words.device)

    def __repr__(self) -> str:
        return f"tensor({np.array2string(self.numpy(), prefix='tensor(')}, dtype={self.dtype})"

    def _as_buffer(self, kernel: str, buffer: Binding) -> Array:
        """The memory for a launch, in the layout that the kernel declares."""
        element = buffer.type.element if isinstance(buffer.type, ArrayType) else buffer.type
        if (layout := layout_of(element)) != self._layout:
            self._check_fields(f"{kernel}: {buffer.name}", element, layout)
            self._pack(self.numpy(), layout, self._words.device)
        if 0 < self._words.nbytes < buffer.type.size:
            raise ArgumentError(f"{kernel}: {buffer.name} needs more than {self.size} records.")
        return self._words

    def _check_fields(self, subject: str, element: Type, layout: Layout) -> None:
        given, wanted = (sorted(map(str, side.fields)) for side in (self._layout, layout))
        if given != wanted:
            members = f", with {', '.join(wanted)}" if isinstance(element, StructType) else ""
            raise ArgumentTypeError(
                f"{subject} holds {element}{members}, but these records have {', '.join(given)}."
            )
        floats = {field.path for field in self._layout.fields if field.dtype.kind == "f"}
        for field in layout.fields:
            if (field.path in floats) != (field.dtype.kind == "f"):
                raise ArgumentTypeError(
                    f"{subject} has {field} as {WGSL_NAMES[field.dtype]}. A kernel never converts "
                    "between floats and integers: change that field's type in the NumPy array."
                )

    def _pack(self, values: np.ndarray, layout: Layout, device: Device | None) -> None:
        memory = np.zeros(self.size * layout.stride, np.uint8)
        for field in layout.fields:
            column = field.of(values.reshape(-1))
            layout.view(field, memory)[...] = host_array(column, field.dtype)
        # A struct of float16s may end in half a word.
        words = upload(memory.view(np.float16 if layout.stride % 4 else UINT32), device)
        self._words, self._layout = words, layout
        self._array = Array(words.storage, (words.nbytes,), PACKED)  # For the checks of a call.


def _likely_type(dtype: np.dtype) -> Type:
    if not dtype.names:
        return Numeric(host_array(np.zeros(0, dtype)).dtype)
    members = {name: (_likely_type(dtype[name].base), dtype[name].shape) for name in dtype.names}
    if any(math.prod(shape) == 0 for _, shape in members.values()):
        raise ArgumentError(f"A struct cannot have an empty member, as {dtype} does.")
    return likely_struct(members)


def is_structured(data: Any, dtype: Any, requires_grad: bool) -> bool:
    """Whether the arguments of `gl.tensor` ask for records."""
    if not (isinstance(data, np.ndarray | Records) and data.dtype.names):
        return False
    if requires_grad or dtype is not None:
        raise ArgumentTypeError("A structured array keeps its own dtype, and has no gradient.")
    return True
