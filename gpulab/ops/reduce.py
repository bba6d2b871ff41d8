"""Sums, means, maxima and minima over any axes."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from gpulab.errors import ArgumentError
from gpulab.ops.base import Op, on_cpu
from gpulab.ops.checks import launch_size, normal_axis
from gpulab.ops.elementwise import IDENTITY, cast, full
from gpulab.ops.formula import Formula
from gpulab.ops.limits import BUSY_THREADS, grid, most_threads
from gpulab.ops.planned import planned
from gpulab.ops.teams import teams_for
from gpulab.rounding import ceil_div
from gpulab.runtime.array import Array, Shape
from gpulab.runtime.device import Device
from gpulab.runtime.dtypes import float_type
from gpulab.runtime.kernel import Kernel, builtin
from gpulab.wgsl.scalars import FLOAT32, UINT32, WGSL_NAMES

# Anything longer is cut into slices, which also keeps rounding errors small.
_VECTORS_PER_THREAD = 16
_ROWS_PER_THREAD = 128
_FEWEST_ROWS_PER_THREAD = 16


def reduce_numpy(op: str, x: np.ndarray, axes: tuple[int, ...], divisor: int | None) -> np.ndarray:
    if op != "sum":
        return x.max(axes, keepdims=True) if op == "max" else x.min(axes, keepdims=True)
    total = x.sum(axes, np.float64 if x.dtype.kind == "f" else None, keepdims=True)
    return total if divisor is None else total / divisor


def reduce(
    op: str, x: Array, axes: Sequence[int], mean: bool = False, workgroup_size: int | None = None
) -> Array:
    """Combine along `axes`, which stay with size 1. `mean` divides a sum by its count."""
    return _reduce(op, x, tuple(axes), mean, workgroup_size)


@planned
def _reduce(op: str, x: Array, axes: tuple[int, ...], mean: bool, threads: int | None) -> Array:
    shape = tuple(1 if axis in axes else size for axis, size in enumerate(x.shape))
    count = math.prod(x.shape[axis] for axis in axes)
    if count == 0 and op != "sum":
        raise ArgumentError(f"{op}: shape {x.shape} has no elements along an axis to be reduced.")
    if x.size == 0:
        return full(shape, math.nan if mean else 0, x.dtype, x.device)
    divisor = count if mean else None
    if x.device is None:
        out = x.new(shape)
        on_cpu(reduce_numpy, [op, x, axes, divisor], out)
        return out

    dtype = x.dtype
    *earlier, last = _passes(x.shape, axes)
    for folded in earlier:  # Only the last pass rounds to the result's type.
        x = reduce_middle(op, x.view(folded), _accumulator(dtype), workgroup_size=threads)
    out = reduce_middle(op, x.view(last), dtype, divisor, workgroup_size=threads)
    return out.view(shape)


def _passes(shape: Shape, axes: tuple[int, ...]) -> list[Shape]:
    """An (outer, length, inner) for each run of neighbouring axes, from the last run back."""
    passes: list[Shape] = []
    sizes, left = list(shape), sorted(axes)
    while left:
        first = last = left.pop()
        while left and left[-1] == first - 1:
            first = left.pop()
        outer, length, inner = sizes[:first], sizes[first : last + 1], sizes[last + 1 :]
        passes.append((math.prod(outer), math.prod(length), math.prod(inner)))
        sizes = outer + inner
    return passes or [(math.prod(shape), 1, 1)]


def reduce_middle(
    op: str,
    x: Array,
    dtype: np.dtype,
    divisor: float | None = None,
    weights: Array | None = None,
    workgroup_size: int | None = None,
    out: Array | None = None,
) -> Array:
    """From (outer, length, inner) to (outer, 1, inner), each term times its weight if given.

    A launch gives one result for each slice of the length. If there are several, repeat.
    """
    is_mean, is_weighted = divisor is not None, weights is not None
    plan = _plan(op, x.device, x.shape, x.dtype, dtype, is_mean, is_weighted, workgroup_size)
    is_last = plan.shape[1] == 1
    totals = out if is_last and out is not None else x.new(plan.shape, plan.dtype)
    inputs = [x] if weights is None else [x, weights]
    workgroups = grid(x, plan.jobs, plan.jobs_per_workgroup)
    plan.kernel(*inputs, totals, **plan.uniforms, divisor=divisor or 1, workgroups=workgroups)
    if is_last:
        return totals
    return reduce_middle(op, totals, dtype, divisor, workgroup_size=workgroup_size, out=out)


class _Plan(NamedTuple):
    """One launch, and the shape and type of what it gives."""

    kernel: Kernel
    uniforms: dict[str, int]
    jobs: int
    jobs_per_workgroup: int
    shape: Shape
    dtype: np.dtype


@lru_cache(maxsize=1024)
def _plan(
    op: str,
    device: Device,
    shape: Shape,
    given: np.dtype,
    wanted: np.dtype,
    mean: bool,
    weighted: bool,
    workgroup_size: int | None,
) -> _Plan:
    outer, length, inner = shape
    if inner == 1:  # Along rows: a team of threads for each slice.
        teams = teams_for(device, length, workgroup_size, items_wanted=4, most_items=0)
        shader, length, slice_length = "rows", teams.vectors, teams.team_size * _VECTORS_PER_THREAD
        slices = ceil_div(length, slice_length)
        jobs, each = outer * slices, teams.workgroup_size // teams.team_size
        config, uniforms = teams.template_values, {"rows": outer}
    else:  # Down columns: neighbouring threads take neighbouring ones.
        vector_size = 4 if inner % 4 == 0 else 1
        columns = inner // vector_size
        across, down = _column_workgroup(device, outer * columns, length, workgroup_size)
        shader, slice_length = "columns", down * _ROWS_PER_THREAD
        if length > slice_length:  # There is a second launch anyway, so fill the device.
            rows = min(outer * columns * length // BUSY_THREADS, _ROWS_PER_THREAD)
            slice_length = down * max(rows, _FEWEST_ROWS_PER_THREAD)
        slices = ceil_div(length, slice_length)
        jobs, each = outer * slices * columns, across
        config = {"vector_size": vector_size, "across": across, "down": down}
        uniforms = {"columns": columns, "count": jobs}

    dtype = wanted if slices == 1 else _accumulator(given)
    kernel = builtin(
        f"reduce/{shader}",
        op=op,
        scalar=WGSL_NAMES[given],
        total=WGSL_NAMES[_accumulator(given)],
        result=WGSL_NAMES[dtype],
        mean=mean and slices == 1,
        weighted=weighted,
        **config,
    )
    uniforms |= {"length": length, "slices": slices, "slice_length": slice_length}
    return _Plan(kernel, uniforms, jobs, each, (outer, slices, inner), dtype)


def _column_workgroup(
    device: Device, columns: int, length: int, threads: int | None
) -> tuple[int, int]:
    """Threads across and down. They share a column only if there are too few to fill the device."""
    if threads is not None:
        return threads, 1
    busy = BUSY_THREADS // 64 if device.is_software else BUSY_THREADS
    down = 1
    # Double it while 8 threads still fit across, each has 8 rows, and the device has room.
    while 8 * (2 * down) <= min(most_threads(device), length) and (2 * down) * columns <= busy:
        down *= 2
    return max(8, 128 // down), down


def _accumulator(dtype: np.dtype) -> np.dtype:
    return FLOAT32 if dtype.kind == "f" else dtype


def sum_to(grad: Array, shape: Shape) -> Array:
    """Undo broadcasting: sum over the axes along which `shape` was repeated."""
    if grad.size == math.prod(shape) != 0:
        return grad.view(shape)
    padded = (1,) * (grad.ndim - len(shape)) + shape
    axes = [axis for axis, size in enumerate(padded) if size != grad.shape[axis]]
    return reduce("sum", grad, axes).view(shape)


def named_axes(name: str, axis: Any, shape: Shape) -> list[int]:
    if axis is None or (shape == () and axis in (0, -1)):
        return list(range(len(shape)))
    given = axis if isinstance(axis, tuple | list) else [axis]
    axes = sorted(normal_axis(name, one, shape) for one in given)
    if len(set(axes)) < len(axes):
        raise ArgumentError(f"{name}: axis={axis} names one axis twice.")
    return axes


# NaN wins a maximum, so it counts as equal to itself here.
_WINS = Formula(
    "(x == best && !is_nan(best)) || is_nan(x)",
    lambda x, best: (x == best) | (x != x),
    exact=True,
    on_integers="x == best",
)
_SHARE = Formula(
    "select(0.0, g / ties, bool(wins))", lambda wins, ties, g: np.where(wins, g / ties, 0)
)
_SCALED = Formula("g * scale", lambda g, scale: g * scale)

# Each reduction's op, and whether its result is divided by the count.
_KINDS = {op: (op, False) for op in ("sum", "max", "min")} | {"mean": ("sum", True)}


class Reduce(Op):
    """sum, mean, max or min. Values that tie for a maximum share its gradient equally."""

    def __init__(
        self, name: str, axis: Any, keepdims: bool, workgroup_size: int | None = None
    ) -> None:
        self.name, self.axis, self.keepdims = name, axis, keepdims
        self.op, self.is_mean = _KINDS[name]
        self.workgroup_size = launch_size(name, workgroup_size)

    def forward(self, x: Array) -> Array:
        self.axes, self.shape = named_axes(self.name, self.axis, x.shape), x.shape
        x = cast(x, float_type(x.dtype)) if self.is_mean else x
        out = reduce(self.op, x, self.axes, self.is_mean, self.workgroup_size)
        self.kept_shape = out.shape
        if self.op != "sum":
            self.save(x, out)
        return out if self.keepdims else out.view(without(self.axes, x.shape))

    def backward(self, grad: Array) -> Array:
        grad, name = grad.view(self.kept_shape), f"{self.name}_backward"
        if self.is_mean:
            count = math.prod(self.shape[axis] for axis in self.axes)
            return _SCALED(name, grad, 1 / max(count, 1), out=grad.new(self.shape))
        if self.op == "sum":
            return IDENTITY(name, grad, out=grad.new(self.shape))
        wins = _WINS(name, *self.saved, dtype=UINT32)
        return _SHARE(name, wins, reduce("sum", wins, self.axes), grad)


def without(axes: Sequence[int], shape: Shape) -> Shape:
    return tuple(size for axis, size in enumerate(shape) if axis not in axes)
