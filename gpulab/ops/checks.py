"""Checking the sizes, axes and shapes that an op is given. `name` is the op's, for the error."""

import operator
from functools import lru_cache
from typing import Any

import numpy as np

from gpulab.errors import ArgumentError, ArgumentTypeError, LimitError, OutOfRangeError
from gpulab.runtime.array import Array, Shape
from gpulab.runtime.commands import CheckRange
from gpulab.runtime.execute import require_in_range
from gpulab.runtime.stream import issue


def whole_number(name: str, argument: str, value: Any, least: int) -> int:
    """A size given by the caller, checked."""
    if not hasattr(value, "__index__"):
        raise ArgumentTypeError(f"{name}: {argument} must be a whole number, not {value!r}.")
    if value < least:
        raise LimitError(f"{name}: {argument} must be at least {least}, not {value}.")
    return operator.index(value)


def launch_size(name: str, workgroup_size: Any) -> int | None:
    """A built-in op's `workgroup_size`, checked. None leaves the choice to the op."""
    if workgroup_size is None:
        return None
    return whole_number(name, "workgroup_size", workgroup_size, 1)


def pair(name: str, argument: str, value: Any, least: int) -> tuple[int, int]:
    """A size given as one number for both sides, or as two."""
    if type(value) is int and value >= least:
        return value, value
    sides = value if isinstance(value, tuple | list) else [value]
    sides = [*sides] * 2 if len(sides) == 1 else sides
    if len(sides) != 2:
        raise ArgumentError(f"{name}: {argument} must be a number or a pair, not {value!r}.")
    first, second = (whole_number(name, argument, side, least) for side in sides)
    return first, second


def as_shape(name: str, shape: Any) -> Shape:
    """A shape given as one size or as several."""
    try:
        return tuple(map(operator.index, shape if np.iterable(shape) else [shape]))
    except TypeError:
        raise ArgumentTypeError(f"{name}: a shape is whole numbers, not {shape!r}.") from None


def normal_axis(name: str, axis: Any, shape: Shape) -> int:
    """An axis, counted from the front."""
    if not hasattr(axis, "__index__"):
        raise ArgumentTypeError(f"{name}: an axis is a whole number, not {axis!r}.")
    if not -len(shape) <= axis < len(shape):
        raise OutOfRangeError(f"{name}: axis {axis} is out of range for shape {shape}.")
    return operator.index(axis) % len(shape)


@lru_cache(maxsize=1024)
def broadcast_shapes(name: str, *shapes: Shape) -> Shape:
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError:
        raise ArgumentError(
            f"{name}: the shapes {' and '.join(map(str, shapes))} cannot be broadcast together. "
            "Counting from the last axis, sizes must be equal or 1."
        ) from None


def check_range(indices: Array | np.ndarray, allowed: range, complaint: str) -> None:
    """Raise `complaint`, with the index in its {}, unless every index is in `allowed`."""
    if isinstance(indices, np.ndarray):
        require_in_range(indices, allowed, complaint)
    elif indices.device is None:
        require_in_range(indices.host_view(), allowed, complaint)
    elif indices.size:
        issue(CheckRange(indices, allowed, complaint))
