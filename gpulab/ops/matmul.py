"""Matrix multiplication as an op: vectors, batches and the gradients."""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from gpulab.errors import ArgumentError
from gpulab.ops import ladder
from gpulab.ops.base import Op, on_cpu
from gpulab.ops.checks import broadcast_shapes
from gpulab.ops.copy import broadcast_to
from gpulab.ops.elementwise import cast, full
from gpulab.ops.ladder import Rung
from gpulab.ops.ladder_launch import multiply, sides
from gpulab.ops.reduce import sum_to
from gpulab.runtime.array import Array, Shape
from gpulab.runtime.dtypes import float_type


def matmul_numpy(a: np.ndarray, b: np.ndarray, transpose_a: bool, transpose_b: bool) -> np.ndarray:
    return (a.mT if transpose_a else a) @ (b.mT if transpose_b else b)


class Matmul(Op):
    """`kernel` names a rung of the ladder, for the forward pass; None picks the fastest."""

    name = "matmul"

    def __init__(
        self,
        transpose_a: bool = False,
        transpose_b: bool = False,
        kernel: Any = None,
        **settings: Any,
    ) -> None:
        self.transpose_a, self.transpose_b = bool(transpose_a), bool(transpose_b)
        is_named = kernel or settings
        self.rung = ladder.configure(kernel or "pipelined", settings) if is_named else None

    def forward(self, a: Array, b: Array) -> Array:
        if a.ndim == 0 or b.ndim == 0:
            raise ArgumentError(f"matmul: shapes {a.shape} and {b.shape} hold a scalar. Use *.")
        self.a_shape, self.b_shape = a.shape, b.shape
        dtype = float_type(a.dtype, b.dtype)
        left, right = cast(a, dtype), cast(b, dtype)
        # As in NumPy, a vector is one row on the left and one column on the right.
        if a.ndim == 1:
            left, self.transpose_a = left.view((1, a.size)), False
        if b.ndim == 1:
            right, self.transpose_b = right.view((b.size, 1)), False
        self._check_fit(left, right)
        self.save(left, right)

        out = product(left, right, self.transpose_a, self.transpose_b, self.rung)
        self.out_shape = out.shape
        *shape, m, n = out.shape
        shape += [m] if a.ndim > 1 else []
        shape += [n] if b.ndim > 1 else []
        return out.view(tuple(shape))

    def backward(self, grad: Array) -> tuple[Array | None, Array | None]:
        """For C = A B, dA = dC Bᵀ and dB = Aᵀ dC. An operand read transposed gets the transpose."""
        a, b = self.saved
        ta, tb, grad = self.transpose_a, self.transpose_b, grad.view(self.out_shape)
        grad_a = grad_b = None
        if self.needs_grad[0]:
            grad_a = product(b, grad, tb, True) if ta else product(grad, b, False, not tb)
            grad_a = sum_to(grad_a, a.shape).view(self.a_shape)
        if self.needs_grad[1]:
            if b.ndim == 2 and not ta:  # One product then sums over the whole batch.
                a, grad = _stacked(a), _stacked(grad)
            grad_b = product(grad, a, True, ta) if tb else product(a, grad, not ta, False)
            grad_b = sum_to(grad_b, b.shape).view(self.b_shape)
        return grad_a, grad_b

    def _check_fit(self, left: Array, right: Array) -> None:
        _, columns = sides(left.shape, self.transpose_a)
        rows, _ = sides(right.shape, self.transpose_b)
        if columns != rows:
            a = f"{self.a_shape} transposed" if self.transpose_a else self.a_shape
            b = f"{self.b_shape} transposed" if self.transpose_b else self.b_shape
            raise ArgumentError(
                f"matmul: shapes {a} and {b} do not fit: the left has {columns} columns but the "
                f"right has {rows} rows."
            )


def product(a: Array, b: Array, ta: bool, tb: bool, rung: Rung | None = None) -> Array:
    """The product of matrices, or of batches that broadcast. `ta` and `tb` transpose them."""
    shape, a_stack, b_stack = _stacks(a.shape, b.shape, ta, tb)
    if a.device is None:
        out = a.new(shape)
        on_cpu(matmul_numpy, [a, b, ta, tb], out)
        return out
    if a.size == 0 or b.size == 0:
        return full(shape, 0, a.dtype, a.device)
    a, b = _as_stack(a, shape, a_stack), _as_stack(b, shape, b_stack)
    return multiply(a, b, ta, tb, rung).view(shape)


@lru_cache(maxsize=4096)
def _stacks(a: Shape, b: Shape, ta: bool, tb: bool) -> tuple[Shape, Shape, Shape]:
    """The result's shape, and each operand's as (count, rows, columns): the whole batch, or 1."""
    (m, k), (_, n) = sides(a, ta), sides(b, tb)
    batch = broadcast_shapes("matmul", a[:-2], b[:-2])
    count = math.prod(batch)
    a, b = ((1 if math.prod(x[:-2]) == 1 else count, *x[-2:]) for x in (a, b))
    if b[0] == 1 and not ta:  # The whole batch is one tall matrix.
        a = (1, count * m, k)
    return (*batch, m, n), a, b


def _as_stack(x: Array, result: Shape, stack: Shape) -> Array:
    if x.size < math.prod(stack):
        x = broadcast_to(x, result[:-2] + x.shape[-2:])
    return x.view(stack)


def _stacked(x: Array) -> Array:
    """A batch of matrices as one, each below the last."""
    return x.view((math.prod(x.shape[:-1]), x.shape[-1]))
