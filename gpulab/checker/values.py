"""Values, as all the invocations of a batch hold them at once, and conversions between them.

A scalar, vector or matrix is a NumPy array whose last axis has one entry for each invocation, or
a single entry if they all hold the same. Its dtype and its other axes are its WGSL type: a `vec3f`
is float32 of shape (3, lanes). An array is a list of values and a struct is a dict of them.
No value is ever changed in place.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gpulab.wgsl.layout import ArrayType, Numeric, StructType, Type, lay_out
from gpulab.wgsl.scalars import ABSTRACT_FLOAT, ABSTRACT_INT, DEFAULT_DTYPES, FLOAT32

Value = Any

_RANK = {ABSTRACT_INT: 0, ABSTRACT_FLOAT: 1}


def unify(*values: np.ndarray) -> list[np.ndarray]:
    """`values` in one dtype: literals take the type of what they meet."""
    dtype = max((value.dtype for value in values), key=lambda dtype: _RANK.get(dtype, 2))
    return [value.astype(dtype, copy=False) for value in values]


def concrete(value: Value) -> Value:
    """`value` as a `let` or a `var` holds it: literals that met no type become i32 and f32."""
    if isinstance(value, np.ndarray):
        return value.astype(DEFAULT_DTYPES[value.dtype]) if value.dtype in DEFAULT_DTYPES else value
    if isinstance(value, list):
        return [concrete(element) for element in value]
    return value


def coerce(value: Value, type: Type) -> Value:
    """`value`, with any literals in it given the type that the context asks for."""
    if isinstance(type, Numeric):
        return value.astype(type.dtype, copy=False)
    if isinstance(type, ArrayType):
        return [coerce(element, type.element) for element in value]
    return value


def convert(value: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """`u32(value)` and the like. Integers wrap; a float too large for an integer is clamped."""
    if value.dtype.kind == "f" and dtype.kind in "iu":
        # WGSL clamps to the last integer that the float's own type can hold.
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        high -= high >> 24 if value.dtype == FLOAT32 else 0
        value = np.nan_to_num(value.astype(np.float64)).clip(low, high)
    return value.astype(dtype, copy=False)


def lost_nans(arguments: list[Value], result: Value) -> np.ndarray:
    """Where a conversion made an integer of NaN."""
    match arguments, result:
        case [np.ndarray() as x], np.ndarray() if x.dtype.kind == "f" and result.dtype.kind in "iu":
            return np.isnan(x)
    return np.zeros(1, bool)


def type_of(value: Value) -> Type:
    """The type of `value`."""
    if isinstance(value, list):
        return ArrayType(type_of(value[0]), len(value))
    if isinstance(value, dict):
        return lay_out("", [(name, type_of(part), None, None) for name, part in value.items()])
    return Numeric(value.dtype, value.shape[:-1])


def zero(type: Type) -> Value:
    """What `T()` gives."""
    if isinstance(type, ArrayType):
        return [zero(type.element)] * type.count
    if isinstance(type, StructType):
        return {name: zero(member) for name, member in type.member_types.items()}
    return np.zeros((*type.shape, 1), type.dtype)


def stack(parts: Sequence[np.ndarray]) -> np.ndarray:
    """A vector of the scalars `parts`, or a matrix of the columns `parts`."""
    stacked = np.empty((len(parts), *max(part.shape for part in parts)), parts[0].dtype)
    for index, part in enumerate(parts):
        stacked[index] = part
    return stacked


def construct(type: Type, arguments: list[Value]) -> Value:
    """What `T(arguments)` gives."""
    if not arguments:
        return zero(type)
    if isinstance(type, ArrayType):
        return coerce(arguments, type)
    if isinstance(type, StructType):
        pairs = zip(type.member_types.items(), arguments, strict=True)
        return {name: coerce(argument, member) for (name, member), argument in pairs}
    parts = [convert(argument, type.dtype) for argument in arguments]
    if len(parts) == 1:
        return np.broadcast_to(parts[0], (*type.shape, parts[0].shape[-1]))
    scalars = [scalar for part in parts for scalar in np.atleast_2d(part)]
    return stack(scalars).reshape(*type.shape, -1)


def unify_elements(elements: list[Value]) -> list[Value]:
    """What `array(elements)` gives, with no type written."""
    if isinstance(elements[0], list):
        flat = iter(unify_elements([inner for element in elements for inner in element]))
        return [[next(flat) for _ in element] for element in elements]
    return elements if isinstance(elements[0], dict) else unify(*elements)


def choose(mask: np.ndarray, chosen: Value, other: Value) -> Value:
    """`chosen` for the invocations in `mask`, and `other` for the rest."""
    if isinstance(chosen, list):
        return [choose(mask, *pair) for pair in zip(chosen, other, strict=True)]
    if isinstance(chosen, dict):
        return {name: choose(mask, part, other[name]) for name, part in chosen.items()}
    return np.where(mask, chosen, other)


def element(value: Value, index: np.ndarray) -> Value:
    """`value[index]`, where each invocation may have an index of its own."""
    first, *others = np.unique(index) if len(index) > 1 else index
    result = value[first]
    for other in others:
        result = choose(index == other, value[other], result)
    return result


def components(swizzle: str) -> int | list[int]:
    """The index that `.y` stands for, or the indices of `.xzy`."""
    indices = ["xyzwrgba".index(letter) % 4 for letter in swizzle]
    return indices if len(indices) > 1 else indices[0]


def of_lane(value: Value, lane: int) -> Any:
    """What one invocation holds, as Python numbers, lists and dicts."""
    if isinstance(value, list):
        return [of_lane(part, lane) for part in value]
    if isinstance(value, dict):
        return {name: of_lane(part, lane) for name, part in value.items()}
    return value[..., lane % value.shape[-1]].tolist()
