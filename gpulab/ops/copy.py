"""Ops that only move values: reshapes, slices, permutations, concatenation and transfers."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from gpulab.errors import ArgumentError
from gpulab.ops import strides
from gpulab.ops.base import Op
from gpulab.ops.checks import normal_axis
from gpulab.ops.elementwise import IDENTITY, cast, clone, full
from gpulab.ops.limits import bindable, grid
from gpulab.ops.planned import planned
from gpulab.ops.strided_copy import Walk, copy_strided
from gpulab.ops.strides import Strides
from gpulab.rounding import ceil_div
from gpulab.runtime.array import Array, Shape
from gpulab.runtime.device import Device
from gpulab.runtime.dtypes import float_type
from gpulab.runtime.kernel import builtin
from gpulab.runtime.transfer import download, upload
from gpulab.wgsl.scalars import INT32, WGSL_NAMES


def broadcast_to(x: Array, shape: Shape) -> Array:
    """The array repeated to fill `shape`, or a view of it if nothing repeats."""
    if x.size == math.prod(shape):
        return x.view(shape)
    return IDENTITY("broadcast", x, out=x.new(shape))


def narrow(x: Array, axis: int, start: int, stop: int) -> Array:
    """Part of one axis: a view if that is contiguous, and a copy if not."""
    shape = (*x.shape[:axis], stop - start, *x.shape[axis + 1 :])
    steps = strides.contiguous(x.shape)
    if math.prod(shape[:axis]) == 1:
        return x.view(shape, start * steps[axis])
    out = x.new(shape)
    copy_strided(shape, Walk(x, start * steps[axis], steps), Walk.over(out))
    return out


@planned
def permute(x: Array, axes: tuple[int, ...]) -> Array:
    """A copy with its axes in another order."""
    out = x.new(tuple(x.shape[axis] for axis in axes))
    steps = strides.contiguous(x.shape)
    source = Walk(x, 0, tuple(steps[axis] for axis in axes))
    sizes, merged = strides.merge_axes(out.shape, source.steps)
    # These are the output's sizes, so the input's rows come last.
    batches, columns, rows = [1, 1, *sizes][-3:]
    swaps_last_two = len(sizes) in (2, 3) and merged[-2:] == (1, columns)
    fits = x.device is not None and x.size <= bindable(x.device, x.dtype)
    if swaps_last_two and fits and min(rows, columns) >= 8:
        _transpose(x, out, batches, rows, columns)
    else:
        copy_strided(out.shape, source, Walk.over(out))
    return out


def _transpose(x: Array, out: Array, batches: int, rows: int, columns: int) -> None:
    """Through tiles in workgroup memory, so that both the reads and the writes are coalesced."""
    scalar = WGSL_NAMES[x.dtype]
    if rows % 4 == columns % 4 == 0:
        tile, rows, columns = 8, rows // 4, columns // 4
        kernel = builtin("index/transpose4", scalar=scalar, tile=tile)
    else:
        tile = 32
        kernel = builtin("index/transpose", scalar=scalar, tile=tile, rows_at_once=8, padding=1)
    tiles = batches * ceil_div(rows, tile) * ceil_div(columns, tile)
    kernel(x, out, batches=batches, rows=rows, columns=columns, workgroups=grid(x, tiles, 1))


def concatenate(parts: Sequence[Array], axis: int) -> Array:
    shape = parts[0].shape
    out = parts[0].new((*shape[:axis], sum(p.shape[axis] for p in parts), *shape[axis + 1 :]))
    steps, start = strides.contiguous(out.shape), 0
    for part in parts:
        copy_strided(part.shape, Walk.over(part), Walk(out, start * steps[axis], steps))
        start += part.shape[axis]
    return out


class Reshape(Op):
    name = "reshape"

    def __init__(self, shape: Shape) -> None:
        self.shape = shape

    def forward(self, x: Array) -> Array:
        self.original, shape = x.shape, self.shape
        known = math.prod(size for size in shape if size != -1)
        if shape.count(-1) == 1 and known > 0:
            shape = tuple(x.size // known if size == -1 else size for size in shape)
        if math.prod(shape) != x.size or min(shape, default=0) < 0:
            raise ArgumentError(
                f"reshape: the {x.size} elements of shape {x.shape} cannot take shape {self.shape}."
            )
        return x.view(shape)

    def backward(self, grad: Array) -> Array:
        return grad.view(self.original)


class Slice(Op):
    """The elements that a start and strides pick out: a view if `is_view`, and otherwise a copy.

    An array has no strides of its own, which keeps every kernel simple. So unlike in NumPy, only
    elements that lie side by side can be a view.
    """

    name = "slice"

    def __init__(self, shape: Shape, start: int, steps: Strides, is_view: bool) -> None:
        self.shape, self.start, self.steps, self.is_view = shape, start, steps, is_view

    def forward(self, x: Array) -> Array:
        self.original = x.shape
        if self.is_view:
            return x.view(self.shape, self.start)
        out = x.new(self.shape)
        copy_strided(self.shape, Walk(x, self.start, self.steps), Walk.over(out))
        return out

    def backward(self, grad: Array) -> Array:
        whole = full(self.original, 0, grad.dtype, grad.device)
        self.assign(whole, grad)
        return whole

    def assign(self, x: Array, values: Array) -> None:
        """Write values, broadcast to the slice's shape, into `x`."""
        values = clone(values) if values.storage is x.storage else cast(values, x.dtype)
        source = Walk(values, 0, strides.broadcast(values.shape, self.shape))
        copy_strided(self.shape, source, Walk(x, self.start, self.steps))


class Transpose(Op):
    name = "transpose"

    def __init__(self, axes: Sequence[int]) -> None:
        self.axes = axes

    def forward(self, x: Array) -> Array:
        given = self.axes or range(x.ndim)[::-1]
        self.axes = tuple(normal_axis(self.name, axis, x.shape) for axis in given)
        if sorted(self.axes) != list(range(x.ndim)):
            raise ArgumentError(f"transpose: {given} must name each axis of shape {x.shape} once.")
        return permute(x, self.axes)

    def backward(self, grad: Array) -> Array:
        return permute(grad, tuple(map(self.axes.index, range(grad.ndim))))


class Concatenate(Op):
    name = "concatenate"

    def __init__(self, axis: Any) -> None:
        self.axis = axis

    def forward(self, *parts: Array) -> Array:
        axis = self.axis = normal_axis(self.name, self.axis, parts[0].shape)
        if len({(p.ndim, p.shape[:axis], p.shape[axis + 1 :]) for p in parts}) > 1:
            shapes = ", ".join(str(part.shape) for part in parts)
            raise ArgumentError(f"concatenate: the shapes {shapes} may differ only on axis {axis}.")
        self.bounds = np.cumsum([0, *(part.shape[axis] for part in parts)]).tolist()
        dtypes = {part.dtype for part in parts}
        if len(dtypes) == 1:
            return concatenate(parts, axis)
        dtype = float_type(*dtypes) if any(dtype.kind == "f" for dtype in dtypes) else INT32
        return concatenate([cast(part, dtype) for part in parts], axis)

    def backward(self, grad: Array) -> list[Array | None]:
        spans = zip(self.needs_grad, self.bounds, self.bounds[1:], strict=False)
        return [
            narrow(grad, self.axis, start, stop) if need else None for need, start, stop in spans
        ]


class Transfer(Op):
    """A copy, on the same device or on another."""

    name = "to"

    def __init__(self, device: Device | None) -> None:
        self.device = device

    def forward(self, x: Array) -> Array:
        self.origin = x.device
        return clone(x) if x.device is self.device else upload(download(x), self.device)

    def backward(self, grad: Array) -> Array:
        return Transfer(self.origin).forward(grad)
