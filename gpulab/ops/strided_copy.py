"""Copying a box of elements whose neighbours need not lie side by side in memory."""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from gpulab.ops import strides
from gpulab.ops.limits import WORKGROUP_SIZE, bindable, grid
from gpulab.ops.strides import Strides
from gpulab.runtime.array import Array, Shape
from gpulab.runtime.kernel import Kernel, builtin
from gpulab.wgsl.scalars import WGSL_NAMES


class Walk(NamedTuple):
    """A way through an array's elements: where to start, and how far each axis steps."""

    array: Array
    start: int
    steps: Strides

    @staticmethod
    def over(array: Array) -> "Walk":
        return Walk(array, 0, strides.contiguous(array.shape))

    def numpy(self, shape: Shape) -> np.ndarray:
        flat = self.array.host_view().reshape(-1)
        return as_strided(flat[self.start :], shape, [step * flat.itemsize for step in self.steps])


def copy_strided(shape: Shape, source: Walk, target: Walk) -> None:
    """Copy a box of elements from one walk to another, in a different storage."""
    device, dtype = target.array.device, target.array.dtype
    if 0 in shape:
        return
    if device is None:
        target.numpy(shape)[...] = source.numpy(shape)
        target.array.storage.version += 1
        return
    alignment = device.limits["min-storage-buffer-offset-alignment"] // dtype.itemsize
    x, x_start = _stretch(shape, source, alignment)
    out, out_start = _stretch(shape, target, alignment)
    if max(x.size, out.size) > bindable(device, dtype):
        _copy_in_halves(shape, source, target)
        return
    kernel, uniforms = _kernel(shape, dtype, x_start, source.steps, out_start, target.steps)
    kernel(x, out, **uniforms, workgroups=grid(x, uniforms["count"]))


def _stretch(shape: Shape, walk: Walk, alignment: int) -> tuple[Array, int]:
    """An aligned view of all that a walk passes over, and where in it the walk starts."""
    start = low = high = walk.array.offset + walk.start
    for step, size in zip(walk.steps, shape, strict=True):
        if step < 0:
            low += step * (size - 1)
        else:
            high += step * (size - 1)
    low -= low % alignment
    return Array(walk.array.storage, (high + 1 - low,), walk.array.dtype, low), start - low


@lru_cache(maxsize=1024)
def _kernel(
    shape: Shape,
    dtype: np.dtype,
    x_start: int,
    x_steps: Strides,
    out_start: int,
    out_steps: Strides,
) -> tuple[Kernel, dict[str, int]]:
    sizes, x_steps, out_steps = strides.merge_axes(shape, x_steps, out_steps)
    # A thread can move four values if both sides run on along the last axis, from multiples of 4.
    jumps = (sizes[-1], x_start, out_start, *x_steps[:-1], *out_steps[:-1])
    lanes = 4 if x_steps[-1] == out_steps[-1] == 1 and all(n % 4 == 0 for n in jumps) else 1

    uniforms = {"x_start": x_start // lanes, "out_start": out_start // lanes}
    uniforms["count"] = math.prod(shape) // lanes
    for axis, size in enumerate(sizes):
        is_last = axis == len(sizes) - 1
        uniforms[f"size{axis}"] = size // lanes if is_last else size
        uniforms[f"x_stride{axis}"] = x_steps[axis] if is_last else x_steps[axis] // lanes
        uniforms[f"out_stride{axis}"] = out_steps[axis] if is_last else out_steps[axis] // lanes
    config: dict[str, Any] = {"rank": len(sizes), "lanes": lanes, "workgroup_size": WORKGROUP_SIZE}
    return builtin("index/strided", scalar=WGSL_NAMES[dtype], **config), uniforms


def _copy_in_halves(shape: Shape, *walks: Walk) -> None:
    """For a stretch past one binding: cut the axis that reaches furthest."""
    reaches = [max(abs(w.steps[i]) for w in walks) * (size - 1) for i, size in enumerate(shape)]
    axis = reaches.index(max(reaches))
    middle = shape[axis] // 2
    for first, size in ((0, middle), (middle, shape[axis] - middle)):
        moved = [w._replace(start=w.start + first * w.steps[axis]) for w in walks]
        copy_strided((*shape[:axis], size, *shape[axis + 1 :]), *moved)
