"""Strides: how far apart, in elements, the neighbours along each axis are."""

import math
from functools import lru_cache

from gpulab.runtime.array import Shape

Strides = tuple[int, ...]


@lru_cache(maxsize=1024)
def contiguous(shape: Shape) -> Strides:
    """The strides of a row-major array."""
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def broadcast(shape: Shape, target: Shape) -> Strides:
    """Strides that read an array as if it had the target shape: 0 along each repeated axis."""
    own = (0 if size == 1 else step for size, step in zip(shape, contiguous(shape), strict=True))
    return (0,) * (len(target) - len(shape)) + tuple(own)


@lru_cache(maxsize=1024)
def merge_axes(shape: Shape, *strides: Strides) -> tuple[Shape, ...]:
    """The same shape and strides in as few axes as possible, since each axis costs a division."""
    axes: list[tuple[int, ...]] = []  # Each is a size, and then a step for each of the strides.
    for size, *steps in zip(shape, *strides, strict=True):
        if size == 1:
            continue
        # Two axes are one if a step along the outer is a whole run along the inner.
        if axes and axes[-1][1:] == tuple(step * size for step in steps):
            size *= axes.pop()[0]
        axes.append((size, *steps))
    return tuple(zip(*axes, strict=True)) if axes else ((1,),) * (1 + len(strides))
