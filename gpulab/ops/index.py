"""Indexing: what `x[key]` means."""

import operator
from typing import Any

import numpy as np

from gpulab.errors import ArgumentError, ArgumentTypeError, OutOfRangeError
from gpulab.ops import strides
from gpulab.ops.base import Op
from gpulab.ops.copy import Slice, Transpose
from gpulab.ops.gather import Gather, check_index
from gpulab.runtime.array import Array, Shape


def ops_for(key: tuple, shape: Shape) -> list[Op]:
    """The ops that give `x[key]`, one after another. The key may hold one array of indices."""
    if shape and len(key) == 1 and isinstance(key[0], Array) and key[0].dtype.kind in "iu":
        return [Gather(key[0], 0)]  # An embedding, which has no need of all that follows.
    items = _expanded(key, shape)
    axis = next((at for at, item in enumerate(items) if isinstance(item, Array | np.ndarray)), None)
    if axis is None:
        return [_slice(items, shape)]
    indices, items[axis] = items[axis], slice(None)
    if indices.dtype.kind not in "iu" and indices.size:
        raise ArgumentTypeError(
            f"Indices must be whole numbers, not {indices.dtype}. For a mask, use gl.where."
        )
    if not all(item is None or isinstance(item, slice) for item in items):
        raise ArgumentTypeError(
            "A list of indices can be combined only with slices. Index in two steps."
        )
    part = _slice(items, shape)
    rows = Gather(indices, axis)
    # A slice of everything would cost nothing here, but a copy of the whole table in backward.
    first: list[Op] = [] if part.is_view and part.shape == shape else [part]
    if axis == 0:
        return [*first, rows]
    # Gather takes rows, so this axis goes to the front, and those of the indices go back there.
    others = len(part.shape) - 1
    return [*first, _moving(1, others, axis, 0), rows, _moving(indices.ndim, others, 0, axis)]


def _moving(count: int, others: int, source: int, target: int) -> Transpose:
    """Moves `count` neighbouring axes, so that they start at `target` instead of at `source`."""
    moved = range(source, source + count)
    rest = [axis for axis in range(count + others) if axis not in moved]
    return Transpose([*rest[:target], *moved, *rest[target:]])


def slice_for(key: tuple, shape: Shape) -> Slice:
    """The op for a key of numbers, slices, `None` and `...`."""
    return _slice(_expanded(key, shape), shape)


def _slice(items: list[Any], shape: Shape) -> Slice:
    axes = iter(enumerate(zip(shape, strides.contiguous(shape), strict=True)))
    start, sizes, steps = 0, [], []
    for item in items:
        if item is None:
            sizes.append(1)
            steps.append(0)
            continue
        axis, (size, step) = next(axes)
        if isinstance(item, slice):
            picked = _picked(item, size)
            start += picked.start * step if picked else 0
            sizes.append(len(picked))
            steps.append(picked.step * step)
        elif _is_whole_number(item):
            if not -size <= (index := operator.index(item)) < size:
                check_index(np.array(index), size, axis)  # For its message.
            start += index % size * step
        else:
            raise ArgumentTypeError(
                f"Cannot index with {item!r} here. Reading takes whole numbers, slices and one "
                "list of indices; assigning takes whole numbers and slices."
            )
    _, merged_steps = strides.merge_axes(tuple(sizes), tuple(steps))
    is_contiguous = merged_steps == (1,)  # All its axes make one, of neighbours.
    return Slice(tuple(sizes), 0 if 0 in sizes else start, tuple(steps), is_contiguous)


def _is_whole_number(item: Any) -> bool:
    return hasattr(item, "__index__") and not (
        isinstance(item, bool) or getattr(item, "shape", None)
    )


def _expanded(key: tuple, shape: Shape) -> list[Any]:
    """The key with `...` and the axes left out written as whole slices."""
    missing = len(shape) - sum(item is not None and item is not ... for item in key)
    ellipses = [at for at, item in enumerate(key) if item is ...]
    if missing < 0 or len(ellipses) > 1:
        raise OutOfRangeError(f"Too many indices for a tensor of shape {shape}.")
    at = ellipses[0] if ellipses else len(key)
    return [*key[:at], *[slice(None)] * missing, *key[at + 1 :]]


def _picked(item: slice, size: int) -> range:
    try:
        return range(size)[item]
    except TypeError:
        raise ArgumentTypeError(f"A slice takes whole numbers, not {item}.") from None
    except ValueError:
        raise ArgumentError("A slice's step cannot be 0.") from None
