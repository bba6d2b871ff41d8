"""The norms as users call them: one op, with or without centring and a residual."""

from typing import Any

from gpulab.core.habits import explains_arguments
from gpulab.core.tensor import Tensor, apply, checked
from gpulab.ops.norm import Norm


@explains_arguments
def rms_norm(
    x: Tensor, weight: Tensor, eps: float = 1e-6, *, workgroup_size: int | None = None
) -> Tensor:
    """x / sqrt(mean(x²) + eps) * weight, over the last axis."""
    op = Norm("rms_norm", eps, workgroup_size, centered=False)
    return _norm(op, x, None, weight, None)


@explains_arguments
def layer_norm(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    eps: float = 1e-5,
    *,
    workgroup_size: int | None = None,
) -> Tensor:
    """(x - mean) / sqrt(variance + eps) * weight + bias, over the last axis."""
    op = Norm("layer_norm", eps, workgroup_size, centered=True)
    return _norm(op, x, None, weight, bias)


@explains_arguments
def add_rms_norm(
    x: Tensor,
    residual: Tensor,
    weight: Tensor,
    eps: float = 1e-6,
    *,
    workgroup_size: int | None = None,
) -> tuple[Tensor, Tensor]:
    """`(rms_norm(x + residual), x + residual)`, in one launch."""
    residual = checked("add_rms_norm", residual)
    op = Norm("add_rms_norm", eps, workgroup_size, centered=False)
    return _norm(op, x, residual, weight, None)


@explains_arguments
def add_layer_norm(
    x: Tensor,
    residual: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    eps: float = 1e-5,
    *,
    workgroup_size: int | None = None,
) -> tuple[Tensor, Tensor]:
    """`(layer_norm(x + residual), x + residual)`, in one launch."""
    residual = checked("add_layer_norm", residual)
    op = Norm("add_layer_norm", eps, workgroup_size, centered=True)
    return _norm(op, x, residual, weight, bias)


def _norm(op: Norm, x: Tensor, residual: Tensor | None, weight: Tensor, bias: Tensor | None) -> Any:
    bias = None if bias is None else checked(op.name, bias)
    return apply(op, checked(op.name, x), residual, checked(op.name, weight), bias)
