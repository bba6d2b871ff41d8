"""The first position of a maximum."""

import math

from gpulab.errors import ArgumentError
from gpulab.ops.base import on_cpu
from gpulab.ops.limits import WORKGROUP_SIZE
from gpulab.ops.planned import planned
from gpulab.ops.reduce import named_axes, without
from gpulab.ops.teams import Teams, teams_for
from gpulab.rounding import ceil_div
from gpulab.runtime.array import Array
from gpulab.runtime.kernel import builtin
from gpulab.wgsl.scalars import INT32, UINT32, WGSL_NAMES

_LOADS = 8  # That a thread makes at once.
_VALUES_PER_THREAD = 64  # Anything longer is cut into slices.


def argmax(x: Array, axis: int | None, keepdims: bool) -> Array:
    axes = named_axes("argmax", axis, x.shape)
    if isinstance(axis, tuple | list):
        raise ArgumentError(f"argmax takes one axis or None, not {axis}.")
    first, stop = (axes[0], axes[-1] + 1) if axes else (0, 0)
    outer, length, inner = map(math.prod, (x.shape[:first], x.shape[first:stop], x.shape[stop:]))
    if length == 0:
        raise ArgumentError(f"argmax: shape {x.shape} has no elements along the axis.")
    lines = x.view((outer, length, inner))
    if x.device is None or x.size == 0:
        winners = x.new((outer, inner), INT32)
        if x.size:
            on_cpu(lambda values: values.argmax(1), [lines], winners)
    else:
        winners = _winners(lines)
    kept = tuple(1 if i in axes else size for i, size in enumerate(x.shape))
    return winners.view(kept if keepdims else without(axes, x.shape))


@planned
def _winners(x: Array, *positions: Array) -> Array:
    """From (outer, length, inner) to (outer, 1, inner). `positions` come from an earlier launch."""
    outer, length, inner = x.shape
    if inner == 1:
        teams = teams_for(x.gpu, length, None, items_wanted=_LOADS, most_items=1)
    else:  # Neighbouring threads take neighbouring lines.
        teams = Teams(length, 1, 1, 0, WORKGROUP_SIZE, subgroups=False)
    slice_length = teams.team_size * _VALUES_PER_THREAD
    slices = ceil_div(length, slice_length)
    keys, winners = (x.new((outer, slices, inner), dtype) for dtype in (UINT32, INT32))
    config = {"team_size": teams.team_size, "workgroup_size": teams.workgroup_size, "items": 0}
    kernel = builtin(
        "reduce/argmax",
        scalar=WGSL_NAMES[x.dtype],
        total="u32",
        loads=_LOADS,
        has_positions=bool(positions),
        subgroups=teams.subgroups,
        **config,
    )
    sizes = {"length": length, "inner": inner, "slices": slices, "slice_length": slice_length}
    workgroups = teams.grid(x, keys.size)
    kernel(x, *positions, keys, winners, jobs=keys.size, **sizes, workgroups=workgroups)
    return winners if slices == 1 else _winners(keys, winners)
