"""RMSNorm and LayerNorm over the last axis, alone or fused with the addition of a residual."""

import math
from typing import Any, NamedTuple

import numpy as np

from gpulab.errors import ArgumentError
from gpulab.ops.base import Op, on_cpu
from gpulab.ops.checks import broadcast_shapes, launch_size
from gpulab.ops.copy import broadcast_to
from gpulab.ops.elementwise import add, cast, full
from gpulab.ops.limits import BUSY_THREADS
from gpulab.ops.planned import planned
from gpulab.ops.reduce import reduce
from gpulab.ops.teams import teams_for
from gpulab.rounding import ceil_div
from gpulab.runtime.array import Array
from gpulab.runtime.dtypes import float_type
from gpulab.wgsl.scalars import FLOAT32

_FEWEST_ROWS_PER_TEAM = 8  # In backward, so that the partial sums take little memory.


def norm_numpy(x: Any, weight: Any, bias: Any, centered: bool, eps: float) -> tuple[Any, Any]:
    """The normalised rows, and each row's mean and inverse deviation."""
    mean = x.mean(-1, keepdims=True, dtype=np.float64) if centered else np.zeros((*x.shape[:-1], 1))
    scale = 1 / np.sqrt(((x - mean) ** 2).mean(-1, keepdims=True) + eps)
    out = (x - mean) * scale * weight + (0 if bias is None else bias)
    return out, np.concatenate([mean, scale], -1)


def norm_backward_numpy(grad: Any, x: Any, weight: Any, statistics: Any, centered: bool) -> tuple:
    """The gradients of x, of the weight and of the bias."""
    mean, scale = np.split(statistics, 2, -1)
    normal, g = (x - mean) * scale, grad * weight
    along_normal = normal * (g * normal).mean(-1, keepdims=True)
    along_ones = g.mean(-1, keepdims=True) if centered else 0
    grad_x = (g - along_normal - along_ones) * scale
    rows = tuple(range(x.ndim - 1))
    return grad_x, (grad * normal).sum(rows), grad.sum(rows)


class _Settings(NamedTuple):
    name: str
    eps: float
    workgroup_size: int | None
    centered: bool


class Norm(Op):
    """LayerNorm if `centered`, and otherwise RMSNorm. The residual and the bias may be None."""

    def __init__(
        self, name: str, eps: float, workgroup_size: int | None, *, centered: bool
    ) -> None:
        if not (isinstance(eps, int | float | np.number) and 0 <= eps < math.inf):
            raise ArgumentError(f"{name}: eps must be a number from 0 up, not {eps!r}.")
        self.name = name
        self.settings = _Settings(name, eps, launch_size(name, workgroup_size), centered)

    def forward(self, x: Array, residual: Array | None, weight: Array, bias: Array | None) -> Any:
        out, pre_norm, weight, statistics = _forward(self.settings, x, residual, weight, bias)
        self.save(pre_norm, weight, statistics)
        self.has_bias = bias is not None
        return out if residual is None else (out, pre_norm)

    def backward(self, grad: Array | None, grad_pre_norm: Array | None = None) -> tuple:
        x, weight, statistics = self.saved
        grad_bias: Array | None
        if grad is None or x.size == 0:  # Nothing came through the norm.
            grad_x = grad if grad_pre_norm is None else grad_pre_norm
            grad_weight = grad_bias = full(weight.shape, 0, x.dtype, x.device)
        elif x.device is None:
            grad_x, grad_weight, grad_bias = x.new(), weight.new(), weight.new()
            arguments = [grad, x, weight, statistics, self.settings.centered]
            on_cpu(norm_backward_numpy, arguments, grad_x, grad_weight, grad_bias)
            if grad_pre_norm is not None:
                grad_x = add(grad_x, grad_pre_norm)
        else:
            grad_x, grad_weight, grad_bias = _backward_on_gpu(
                self.settings, self.has_bias, grad, grad_pre_norm, *self.saved
            )
        return grad_x, grad_x, grad_weight, grad_bias  # The residual's is the same as x's.


@planned
def _forward(
    settings: _Settings, x: Array, residual: Array | None, weight: Array, bias: Array | None
) -> tuple[Array, Array, Array, Array]:
    """The result, and what backward needs: x + residual, the weight, and each row's statistics."""
    name, eps, threads, centered = settings
    given = {"x": x, "residual": residual, "weight": weight, "bias": bias}
    inputs = _prepared(name, {role: array for role, array in given.items() if array is not None})
    x, weight = inputs["x"], inputs["weight"]
    out, statistics = x.new(), x.new((*x.shape[:-1], 2), FLOAT32)
    if x.size == 0:
        pre_norm = x.new()
    elif x.device is None:
        pre_norm = x if residual is None else add(x, inputs["residual"])
        arguments = [pre_norm, weight, inputs.get("bias"), centered, eps]
        on_cpu(norm_numpy, arguments, out, statistics)
    else:
        pre_norm, outputs = x, {"out": out, "statistics": statistics}
        if residual is not None:
            pre_norm = outputs["pre_norm"] = x.new()
        teams = teams_for(x.device, weight.size, threads, items_wanted=1, most_items=8)
        flags = {"has_bias": bias is not None, "has_residual": residual is not None}
        kernel = teams.kernel("norm/forward", x, centered=centered, **flags)
        rows = x.size // weight.size
        uniforms = {"rows": rows, "vectors": teams.vectors, "eps": eps}
        kernel(**inputs, **outputs, **uniforms, workgroups=teams.grid(x, rows))
    return out, pre_norm, weight, statistics


def _prepared(name: str, inputs: dict[str, Array]) -> dict[str, Array]:
    """The inputs checked and in one type, with x and the residual broadcast to one shape."""
    summed = [role for role in inputs if role in ("x", "residual")]
    shape = broadcast_shapes(name, *(inputs[role].shape for role in summed))
    for role, array in inputs.items():
        if role not in summed and (not shape or array.shape != shape[-1:]):
            raise ArgumentError(
                f"{name}: {role} needs one value for each column of shape {shape}, "
                f"so shape {shape[-1:]}, not {array.shape}."
            )
    dtype = float_type(*(array.dtype for array in inputs.values()))
    inputs = {role: cast(array, dtype) for role, array in inputs.items()}
    return inputs | {role: broadcast_to(inputs[role], shape) for role in summed}


@planned
def _backward_on_gpu(
    settings: _Settings, has_bias: bool, grad: Array, grad_pre_norm: Array | None, *saved: Array
) -> tuple:
    """Each team sums the weight's gradient over a few rows, and a reduction adds up theirs."""
    x, weight, statistics = saved
    rows, grad_x = x.size // weight.size, x.new()
    teams = teams_for(x.device, weight.size, settings.workgroup_size, items_wanted=1, most_items=4)
    per_team = max(_FEWEST_ROWS_PER_TEAM, ceil_div(rows * teams.team_size, BUSY_THREADS))
    count = ceil_div(rows, per_team)

    names = ["weight_partials", "bias_partials"] if has_bias else ["weight_partials"]
    partials = {name: x.new((count, weight.size), FLOAT32) for name in names}
    inputs = {"grad_out": grad, "pre_norm": x, "weight": weight, "statistics": statistics}
    if grad_pre_norm is not None:
        inputs["grad_pre_norm"] = grad_pre_norm
    flags = {"has_bias": has_bias, "has_grad_pre_norm": grad_pre_norm is not None}
    kernel = teams.kernel("norm/backward", x, "vec2f", centered=settings.centered, **flags)
    sizes = {"rows": rows, "vectors": teams.vectors, "teams": count}
    sizes["rows_per_team"] = min(per_team, rows)
    kernel(**inputs, grad_x=grad_x, **partials, **sizes, workgroups=teams.grid(x, count))
    sums = [reduce("sum", partial, [0]).view(weight.shape) for partial in partials.values()]
    return grad_x, sums[0], sums[1] if has_bias else None
