"""The sweeps of the lessons on norms, attention and training: fused kernels against their parts."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from gpulab.core import functions
from gpulab.core.creation import empty, randn, to_numpy
from gpulab.core.custom_function import Function
from gpulab.core.tensor import Tensor
from gpulab.ops.formula import Formula
from gpulab.perf.space import Space
from gpulab.perf.sweep import Sweep, sweep
from gpulab.runtime.kernel import builtin

Problem = tuple[Callable[..., Any], Callable[..., Any]]  # What to time, and its NumPy reference.

_EPS = 1e-6
_HEAD_SIZE = 16


def fused_norm(quick: bool) -> Sweep:
    """Add + RMSNorm in seven launches, two and one. The rows hold the same numbers in all."""
    space: Space = {
        "width": [256] if quick else [256, 1024, 4096, 16384],
        "fused": ["nothing", "the norm", "everything"],
        "workgroup_size": [64] if quick else [32, 64, 128, 256, 512],
    }
    size = 1 << (12 if quick else 26)
    return _checked_then_timed(_norm, space, 2 * max(space["width"]), size, f"{size:,} elements")


def attention(quick: bool) -> Sweep:
    """Attention with and without the score matrix. The sequences hold the same tokens in all."""
    space: Space = {
        "length": [40] if quick else [256, 512, 1024, 2048],
        "scores": ["stored", "never stored"],
        "block": [16] if quick else [16, 32, 64, 128, 256],
    }
    tokens = 80 if quick else 1 << 17
    description = f"{tokens:,} tokens, head size {_HEAD_SIZE}"
    return _checked_then_timed(_attention, space, max(space["length"]), tokens, description)


def feed_forward(quick: bool) -> Sweep:
    """The half of a transformer block that follows attention, forward and backward."""
    space: Space = {"matmul": ["coalesced", "tiled", "fastest"], "fused": [False, True]}
    width = 8 if quick else 512
    tokens = 32 * width
    description = f"Feed-forward layer, {tokens:,} tokens of width {width}"
    return _checked_then_timed(_feed_forward, space, 8, width, description)


def _checked_then_timed(
    problem: Callable[[int], Problem], space: Space, small: int, large: int, description: str
) -> Sweep:
    """Check each setting at a small size, where that is quick, and time it at a large one."""
    fn, reference = problem(small)
    checked = sweep(fn, space, reference, seconds=0, progress=False)
    timed = sweep(problem(large)[0], space, seconds=0.03, description=description, progress=False)
    pairs = zip(checked.rows, timed.rows, strict=True)
    return replace(timed, rows=[row if check.status == "ok" else check for check, row in pairs])


def _noise(size: int, seed: int) -> Tensor:
    """Random numbers, mixed on the device. The host would take seconds to draw so many."""
    side = np.gcd(size, 4096)
    return (randn((size // side, 1), seed=seed) * randn(side, seed=seed + 100)).reshape(-1)


def _add_norm_in_parts(x: Tensor, residual: Tensor, weight: Tensor) -> tuple[Tensor, Tensor]:
    total = x + residual
    rms = functions.sqrt((total * total).mean(-1, keepdims=True) + _EPS)
    return total / rms * weight, total


def _norm(size: int) -> Problem:
    xs, residuals, weights = _noise(size, 0), _noise(size, 1), randn(16384, seed=2)

    def inputs(width: int) -> tuple[Tensor, Tensor, Tensor]:
        return xs.reshape(-1, width), residuals.reshape(-1, width), weights[:width]

    def run(width: int, fused: str, workgroup_size: int) -> Any:
        x, residual, weight = inputs(width)
        if fused == "everything":
            return functions.add_rms_norm(x, residual, weight, workgroup_size=workgroup_size)
        if fused == "the norm":
            total = x + residual
            return functions.rms_norm(total, weight, workgroup_size=workgroup_size), total
        return _add_norm_in_parts(x, residual, weight)

    def reference(width: int) -> Any:
        return _add_norm_in_parts(*(x.to("cpu") for x in inputs(width)))

    return run, reference


def _attention(tokens: int) -> Problem:
    flat = [randn((tokens, _HEAD_SIZE), seed=seed) * 0.5 for seed in range(3)]

    def inputs(length: int) -> list[Tensor]:
        return [x.reshape(-1, length, _HEAD_SIZE) for x in flat]

    def in_parts(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        return functions.softmax(functions.matmul(q, k, transpose_b=True)) @ v

    def run(length: int, scores: str, block: int) -> Tensor:
        q, k, v = inputs(length)
        if scores == "stored":
            return in_parts(q, k, v)
        kernel = builtin("lessons/attention", block=block)
        return kernel(q, k, v, empty(q.shape), length=length, threads=(length, len(q)))

    return run, cache(lambda length: in_parts(*(x.to("cpu") for x in inputs(length))))


def _sigmoid(x: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-x))


_SWISH = Formula("x / (1.0 + exp(-x))", lambda x: x * _sigmoid(x))
_SWISH_BACKWARD = Formula(
    "g * (1.0 + x - x / (1.0 + exp(-x))) / (1.0 + exp(-x))",
    lambda x, g: g * (1 + x - x * _sigmoid(x)) * _sigmoid(x),
)


class _Swish(Function):
    """One launch each way, like the op that a student writes."""

    @staticmethod
    def forward(ctx: Any, *inputs: Any) -> Tensor:
        ctx.save_for_backward(*inputs)
        return Tensor(_SWISH("swish", inputs[0]._array))

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> Tensor:
        (x,), (grad,) = ctx.saved_tensors, grads
        return Tensor(_SWISH_BACKWARD("swish_backward", x._array, grad._array))


class _Product(Function):
    """x @ weight, on one rung of the ladder in both directions."""

    @staticmethod
    def forward(ctx: Any, *inputs: Any) -> Tensor:
        x, weight, ctx.rung = inputs
        ctx.save_for_backward(x, weight)
        return functions.matmul(x, weight, ctx.rung)

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> tuple[Tensor, Tensor, None]:
        (x, weight), (grad,) = ctx.saved_tensors, grads
        grad_x = functions.matmul(grad, weight, ctx.rung, transpose_b=True)
        return grad_x, functions.matmul(x, grad, ctx.rung, transpose_a=True), None


def _feed_forward(width: int) -> Problem:
    x, residual = (_noise(32 * width * width, seed).reshape(-1, width) for seed in range(2))
    up, down = (randn(4 * width * width, seed=seed) * width**-0.5 for seed in (2, 3))
    tensors = [x, residual, randn(width, seed=4), up.reshape(width, -1), down.reshape(-1, width)]

    def gradients(tensors: list[Tensor], rung: str | None, fused: bool) -> tuple:
        x, residual, weight, up, down = leaves = [tensor.detach() for tensor in tensors]
        for leaf in leaves:
            leaf.requires_grad = True
        add_norm = functions.add_rms_norm if fused else _add_norm_in_parts
        normal, total = add_norm(x, residual, weight)
        hidden = _Product.apply(normal, up, rung)
        hidden = _Swish.apply(hidden) if fused else hidden * functions.sigmoid(hidden)
        (total + _Product.apply(hidden, down, rung)).backward(x.detach())
        return tuple(leaf.grad for leaf in leaves)

    def run(matmul: str, fused: bool) -> tuple:
        return gradients(tensors, None if matmul == "fastest" else matmul, fused)

    return run, lambda: to_numpy(*gradients([x.to("cpu") for x in tensors], None, False))


SWEEPS: dict[str, Callable[[bool], Sweep]] = {
    "fused_norm": fused_norm,
    "attention": attention,
    "feed_forward": feed_forward,
}
