"""One step of the AdamW optimiser, in one launch."""

from functools import partial
from typing import Any

import numpy as np

from gpulab.ops.base import on_cpu
from gpulab.ops.limits import WORKGROUP_SIZE, grid, row_ranges
from gpulab.runtime.array import Array
from gpulab.runtime.kernel import builtin
from gpulab.wgsl.scalars import WGSL_NAMES


def adamw_numpy(grad: Any, weight: Any, mean: Any, square: Any, **p: float) -> tuple[Any, Any, Any]:
    mean = mean + (grad - mean) * p["rate1"]
    square = square + (grad * grad - square) * p["rate2"]
    step = p["lr"] * mean / (np.sqrt(square * p["boost"]) + p["eps"])
    return weight * p["keep"] - step, mean, square


def adamw(grad: Array, weight: Array, mean: Array, square: Array, **numbers: float) -> None:
    """Update a weight, and the running averages of its gradient and of the gradient's square."""
    arrays = [grad, weight, mean, square]
    if weight.device is None:
        on_cpu(partial(adamw_numpy, **numbers), arrays, *arrays[1:])
        return
    kernel = builtin(
        "elementwise/adamw", scalar=WGSL_NAMES[weight.dtype], workgroup_size=WORKGROUP_SIZE
    )
    for start, part in row_ranges("AdamW", mean.view((mean.size,))):
        parts = [array.view(part.shape, start) for array in arrays]
        kernel(*parts, **numbers, count=part.size, workgroups=grid(part, part.size))
