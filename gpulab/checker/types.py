"""What the simulator needs to know of types, beyond their layout in runtime/layout.py."""

from dataclasses import replace

import numpy as np

from gpulab.wgsl.layout import ArrayType, StructType, Type

I32, U32 = np.dtype(np.int32), np.dtype(np.uint32)
F16, F32 = np.dtype(np.float16), np.dtype(np.float32)
# A literal such as `1` or `0.5` has no type of its own until it meets a value that has.
ABSTRACT_INT, ABSTRACT_FLOAT = np.dtype(np.int64), np.dtype(np.float64)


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
