"""Joining, splitting and imitating tensors. Each is a few lines over other ops."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from gpulab.core.creation import Place, empty, zeros
from gpulab.core.functions import concatenate
from gpulab.core.habits import explains_arguments
from gpulab.core.tensor import Tensor, checked
from gpulab.errors import ArgumentError
from gpulab.ops.checks import normal_axis, whole_number


@explains_arguments
def stack(xs: Sequence[Tensor], axis: int = 0) -> Tensor:
    """Tensors of one shape, joined along a new axis."""
    parts = [checked("stack", x) for x in xs]
    shapes = list(dict.fromkeys(part.shape for part in parts))
    if len(shapes) != 1:
        raise ArgumentError(f"stack needs some tensors, all of one shape, but got shapes {shapes}.")
    shape = shapes[0]
    axis = normal_axis("stack", axis, (len(parts), *shape))
    return concatenate([part.reshape(*shape[:axis], 1, *shape[axis:]) for part in parts], axis)


@explains_arguments
def split(x: Tensor, parts: int | Sequence[int], axis: int = 0) -> list[Tensor]:
    """Slices along an axis. As in NumPy, `parts` is how many equal ones, or where to cut."""
    axis = normal_axis("split", axis, checked("split", x).shape)
    length = x.shape[axis]
    if np.iterable(parts):
        cuts = list(parts)
        if len(cuts) > 1 and sum(cuts) == length and cuts != sorted(set(cuts)):
            raise ArgumentError(
                f"split: {cuts} looks like PyTorch's list of sizes. As in NumPy, give the places "
                f"to cut: {np.cumsum(cuts[:-1]).tolist()}."
            )
    else:
        count = whole_number("split", "parts", parts, 1)
        if length % count:
            raise ArgumentError(
                f"split: axis {axis} of shape {x.shape} does not divide into {count} equal parts. "
                "Give a list of the places to cut."
            )
        cuts = [length // count * part for part in range(1, count)]
    before = (slice(None),) * axis
    return [x[*before, start:stop] for start, stop in pairwise([0, *cuts, length])]


@explains_arguments
def zeros_like(
    x: Tensor, dtype: Any = None, device: Place | None = None, requires_grad: bool = False
) -> Tensor:
    """Zeros with the shape of `x` and, unless they are given, its type and device."""
    return zeros(*_like(checked("zeros_like", x), dtype, device), requires_grad=requires_grad)


@explains_arguments
def empty_like(
    x: Tensor, dtype: Any = None, device: Place | None = None, requires_grad: bool = False
) -> Tensor:
    """As `zeros_like`, but it holds whatever its memory held before, for a kernel to fill."""
    return empty(*_like(checked("empty_like", x), dtype, device), requires_grad=requires_grad)


def _like(x: Tensor, dtype: Any, device: Place | None) -> tuple[Any, Any, Place]:
    own_dtype = bool if x._is_mask else x.dtype
    return x.shape, own_dtype if dtype is None else dtype, device or x._array.device or "cpu"
