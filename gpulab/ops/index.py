"""Indexing: what `x[key]` means, and gathering rows by a list of indices."""

import math
import operator
from typing import Any

import numpy as np

from gpulab.errors import ArgumentError, ArgumentTypeError, OutOfRangeError
from gpulab.ops import strides
from gpulab.ops.base import Op, on_cpu
from gpulab.ops.copy import Slice, permute
from gpulab.ops.limits import WORKGROUP_SIZE, grid, row_ranges
from gpulab.runtime.array import Array, Shape
from gpulab.runtime.dtypes import UINT32, WGSL_NAMES
from gpulab.runtime.kernel import builtin
from gpulab.runtime.transfer import download, upload, write


def split_key(key: tuple, shape: Shape) -> tuple[Slice, "Gather | None"]:
    """The ops for `x[key]`: a slice, and then a gather if the key holds an array of indices."""
    items = _expanded(key, shape)
    axis = next((at for at, item in enumerate(items) if isinstance(item, np.ndarray)), None)
    if axis is None:
        return slice_for(key, shape), None
    indices, items[axis] = items[axis], slice(None)
    if indices.dtype.kind not in "iu" and indices.size:
        raise ArgumentTypeError(
            f"Indices must be whole numbers, not {indices.dtype}. For a mask, use gl.where."
        )
    if not all(item is None or isinstance(item, slice) for item in items):
        raise ArgumentTypeError(
            "A list of indices can be combined only with slices. Index in two steps."
        )
    return slice_for(tuple(items), shape), Gather(indices.astype(np.int64), axis)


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
    is_contiguous = strides.merge_axes(tuple(sizes), tuple(steps))[1] == (1,)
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
    return np.where(indices < 0, indices.astype(np.int64) + size, indices).astype(UINT32)


class Gather(Op):
    """The entries that `indices` name along one axis. Repeated indices add their gradients.

    The kernels take whole rows, so another axis is moved to the front and back again.
    """

    name = "gather"

    def __init__(self, indices: np.ndarray, axis: int = 0) -> None:
        self.indices, self.axis = indices, axis

    def forward(self, x: Array) -> Array:
        self.indices = _from_front(self.indices, x.shape[self.axis], self.axis)
        table = _moved(x, 1, self.axis, 0)
        self.table_shape = table.shape
        return _moved(gather(table, self.indices), self.indices.ndim, 0, self.axis)

    def backward(self, grad: Array) -> Array:
        rows = _moved(grad, self.indices.ndim, self.axis, 0)
        return _moved(scatter_add(rows, self.indices, self.table_shape), 1, 0, self.axis)


def _moved(x: Array, count: int, source: int, target: int) -> Array:
    """The array with `count` neighbouring axes starting at `target` instead of at `source`."""
    if source == target:
        return x
    moving = range(source, source + count)
    others = [axis for axis in range(x.ndim) if axis not in moving]
    return permute(x, [*others[:target], *moving, *others[target:]])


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
