"""Indexing: what `x[key]` means, and gathering rows by a list of indices."""

import math
import operator
from typing import Any

import numpy as np

from gpulab.errors import ArgumentError, ArgumentTypeError, OutOfRangeError
from gpulab.ops import strides
from gpulab.ops.base import Op, on_cpu
from gpulab.ops.copy import Slice, Transpose
from gpulab.ops.limits import WORKGROUP_SIZE, grid, row_ranges
from gpulab.runtime.array import Array, Shape
from gpulab.runtime.kernel import builtin
from gpulab.runtime.transfer import download, upload, write
from gpulab.wgsl.scalars import UINT32, WGSL_NAMES


def ops_for(key: tuple, shape: Shape) -> list[Op]:
    """The ops that give `x[key]`, one after another. The key may hold one array of indices."""
    items = _expanded(key, shape)
    axis = next((at for at, item in enumerate(items) if isinstance(item, np.ndarray)), None)
    if axis is None:
        return [slice_for(key, shape)]
    indices, items[axis] = items[axis], slice(None)
    if indices.dtype.kind not in "iu" and indices.size:
        raise ArgumentTypeError(
            f"Indices must be whole numbers, not {indices.dtype}. For a mask, use gl.where."
        )
    if not all(item is None or isinstance(item, slice) for item in items):
        raise ArgumentTypeError(
            "A list of indices can be combined only with slices. Index in two steps."
        )
    part = slice_for(tuple(items), shape)
    rows = Gather(_from_front(indices, part.shape[axis], axis))
    if axis == 0:
        return [part, rows]
    # Gather takes rows, so this axis goes to the front, and those of the indices go back there.
    others = len(part.shape) - 1
    return [part, _moving(1, others, axis, 0), rows, _moving(indices.ndim, others, 0, axis)]


def _moving(count: int, others: int, source: int, target: int) -> Transpose:
    """Moves `count` neighbouring axes, so that they start at `target` instead of at `source`."""
    moved = range(source, source + count)
    rest = [axis for axis in range(count + others) if axis not in moved]
    return Transpose([*rest[:target], *moved, *rest[target:]])


def slice_for(key: tuple, shape: Shape) -> Slice:
    """The op for a key of numbers, slices, `None` and `...`."""
    axes = iter(enumerate(zip(shape, strides.contiguous(shape), strict=True)))
    start, sizes, steps = 0, [], []
    for item in _expanded(key, shape):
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
        elif hasattr(item, "__index__") and not isinstance(item, bool) and not np.ndim(item):
            start += int(_from_front(np.array(operator.index(item)), size, axis)) * step
        else:
            raise ArgumentTypeError(
                f"Cannot index with {item!r} here. Reading takes whole numbers, slices and one "
                "list of indices; assigning takes whole numbers and slices."
            )
    _, merged_steps = strides.merge_axes(tuple(sizes), tuple(steps))
    is_contiguous = merged_steps == (1,)  # All its axes make one, of neighbours.
    return Slice(tuple(sizes), 0 if 0 in sizes else start, tuple(steps), is_contiguous)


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


def _from_front(indices: np.ndarray, size: int, axis: int) -> np.ndarray:
    """Indices counted from the front. A kernel cannot raise, so the host checks them."""
    wrong = indices[(indices < -size) | (indices >= size)]
    if wrong.size:
        raise OutOfRangeError(f"Index {wrong[0]} is out of range for axis {axis} of size {size}.")
    signed = indices.astype(np.int64)
    return np.where(signed < 0, signed + size, signed).astype(UINT32)


class Gather(Op):
    """The rows that `indices` name. Repeated indices add their gradients."""

    name = "gather"

    def __init__(self, indices: np.ndarray) -> None:
        self.indices = indices

    def forward(self, table: Array) -> Array:
        self.table_shape = table.shape
        return gather(table, self.indices)

    def backward(self, grad: Array) -> Array:
        return scatter_add(grad, self.indices, self.table_shape)


def gather(table: Array, indices: np.ndarray) -> Array:
    """`table[indices]`, for uint32 indices that are in range."""
    out = table.new(indices.shape + table.shape[1:])
    if table.device is None:
        on_cpu(lambda values: values[indices], [table], out)
    elif out.size:
        width, flat = math.prod(table.shape[1:]), indices.reshape(-1)
        for first, outputs in row_ranges("gather", out.view((flat.size, width))):
            wanted = upload(flat[first : first + outputs.shape[0]], table.device)
            for first_row, part in row_ranges("gather", table):
                sizes = {"width": width, "first_row": first_row, "rows": part.shape[0]}
                _launch("gather", [part, wanted, outputs], sizes)
    return out


def scatter_add(rows: Array, indices: np.ndarray, shape: Shape) -> Array:
    """A table of zeros, with each of the rows added where its index says."""
    table = rows.new(shape)
    if rows.device is None or rows.size == 0:
        sums = np.zeros(shape, np.float32)
        np.add.at(sums, indices, download(rows))
        write(table, sums)
        return table
    flat = indices.reshape(-1)
    order = np.argsort(flat, kind="stable")
    starts = np.searchsorted(flat[order], np.arange(shape[0] + 1))
    lists = [upload(values.astype(UINT32), rows.device) for values in (order, starts)]
    for first_row, part in row_ranges("gather", table):
        sizes = {"width": math.prod(shape[1:]), "first_row": first_row}
        _launch("scatter_add", [rows, *lists, part], sizes)
    return table


def _launch(shader: str, arrays: list[Array], sizes: dict[str, int]) -> None:
    out = arrays[-1]
    kernel = builtin(f"index/{shader}", scalar=WGSL_NAMES[out.dtype], workgroup_size=WORKGROUP_SIZE)
    kernel(*arrays, **sizes, count=out.size, workgroups=grid(out, out.size))
