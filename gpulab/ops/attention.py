"""Attention as an op: its definition in NumPy, and the checks of its arguments."""

import math
import numbers
from collections.abc import Iterator
from typing import Any

import numpy as np

from gpulab.errors import ArgumentError, ArgumentTypeError, LimitError
from gpulab.ops import attention_launch
from gpulab.ops.attention_launch import WIDEST, Problem
from gpulab.ops.base import Op, on_cpu
from gpulab.ops.checks import broadcast_shapes, check_range, whole_number
from gpulab.ops.copy import broadcast_to
from gpulab.ops.elementwise import cast, full
from gpulab.runtime.array import Array
from gpulab.runtime.dtypes import float_type
from gpulab.runtime.transfer import snapshot

_CPU_QUERIES = 128  # The CPU holds the scores of this many queries at a time.


def attention_numpy(q: Any, k: Any, v: Any, problem: Problem, length: Any) -> np.ndarray:
    q, k, v = (_by_head(x, problem) for x in (q, k, v))
    blocks = [shares @ v[..., keys, :] for _, keys, shares in _shares(q, k, problem, length)]
    return _as_stored(np.concatenate(blocks, -2), problem)


def attention_backward_numpy(
    grad: Any, q: Any, k: Any, v: Any, problem: Problem, length: Any
) -> list[np.ndarray]:
    grad, q, k, v = (_by_head(x, problem) for x in (grad, q, k, v))
    grad_q, grad_k, grad_v = map(np.zeros_like, (q, k, v))
    for queries, keys, shares in _shares(q, k, problem, length):
        grad_shares = grad[..., queries, :] @ v[..., keys, :].mT
        mean = (shares * grad_shares).sum(-1, keepdims=True)
        grad_scores = shares * (grad_shares - mean) * problem.scale
        grad_q[..., queries, :] = grad_scores @ k[..., keys, :]
        grad_k[..., keys, :] += (grad_scores.mT @ q[..., queries, :]).sum(2, keepdims=True)
        grad_v[..., keys, :] += (shares.mT @ grad[..., queries, :]).sum(2, keepdims=True)
    return [_as_stored(x, problem) for x in (grad_q, grad_k, grad_v)]


def _shares(q: Any, k: Any, problem: Problem, length: Any) -> Iterator[tuple[slice, slice, Any]]:
    """Each block of queries, the keys in use, and the softmax of their scores."""
    length = np.asarray(length).item()
    for start in range(0, problem.queries, _CPU_QUERIES):
        queries, keys = slice(start, start + _CPU_QUERIES), slice(length)
        scores = q[..., queries, :] @ k[..., keys, :].mT * problem.scale
        if problem.causal:
            seen = np.tri(scores.shape[-2], length, start + length - problem.queries, bool)
            scores = np.where(seen, scores, -np.inf)
        weights = np.exp(scores - scores.max(-1, keepdims=True, initial=-np.inf))
        yield queries, keys, weights / weights.sum(-1, keepdims=True)


def _by_head(x: np.ndarray, problem: Problem) -> np.ndarray:
    """As (batch, heads of keys, heads that share them or 1, tokens, width)."""
    x = x.swapaxes(1, 2) if problem.tokens_first else x
    return x.reshape(problem.batch, problem.heads // problem.sharing, -1, *x.shape[-2:])


def _as_stored(x: np.ndarray, problem: Problem) -> np.ndarray:
    x = x.reshape(problem.batch, -1, *x.shape[-2:])
    return x.swapaxes(1, 2) if problem.tokens_first else x


class Attention(Op):
    """Between forward and backward it keeps its inputs, its result and a number for each query."""

    name = "attention"

    def __init__(self, causal: Any, scale: Any, tokens_first: Any) -> None:
        for argument, flag in [("causal", causal), ("tokens_first", tokens_first)]:
            if not isinstance(flag, int | np.bool_):
                raise ArgumentTypeError(
                    f"attention: {argument} is True or False, not a {type(flag).__name__}. For "
                    "any other mask, add it to the scores and use gl.softmax."
                )
        if not (scale is None or (isinstance(scale, numbers.Real) and math.isfinite(scale))):
            raise ArgumentError(f"attention: scale must be a finite number, not {scale!r}.")
        self.causal, self.scale, self.tokens_first = bool(causal), scale, bool(tokens_first)

    def forward(self, q: Array, k: Array, v: Array, length: Any) -> Array:
        self.shapes, problem = self._measured(q, k, v)
        self.problem, length = problem, self._checked_length(problem, length)
        dtype, shape = float_type(q.dtype, k.dtype, v.dtype), (*self.shapes[0][:-1], v.shape[-1])
        q, k, v = (
            broadcast_to(cast(x, dtype), whole).view(self._four_axes(whole))
            for x, whole in zip((q, k, v), self.shapes, strict=True)
        )
        self.is_empty = 0 in (*q.shape, *v.shape)
        out_shape, log_totals = self._four_axes(shape), None
        out = full(out_shape, 0, dtype, q.device) if self.is_empty else q.new(out_shape)
        if not self.is_empty and q.device is None:
            on_cpu(attention_numpy, [q, k, v, problem, length], out)
        elif not self.is_empty:
            log_totals = attention_launch.forward(problem, length, q, k, v, out)
        if self.needs_grad and isinstance(length, Array):
            length = snapshot(length)  # A loop may move on before backward.
        self.save(length, q, k, v, out, log_totals)
        return out.view(shape)

    def backward(self, grad: Array) -> list[Array | None]:
        length, q, k, v, out, log_totals = self.saved
        grad, grads = grad.view(out.shape), list[Any]()
        if self.is_empty:
            grads += [full(x.shape, 0, x.dtype, x.device) for x in (q, k, v)]
        elif q.device is None:
            grads += [q.new(), k.new(), v.new()]
            on_cpu(attention_backward_numpy, [grad, q, k, v, self.problem, length], *grads)
        else:
            arrays = q, k, v, out, log_totals, grad
            grads += attention_launch.backward(self.problem, length, *arrays, self.needs_grad)
        return [x and x.view(shape) for x, shape in zip(grads, self.shapes, strict=True)] + [None]

    def _four_axes(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        """With one axis for the whole batch. A matrix is a single head."""
        if len(shape) == 2:
            return (1, shape[0], 1, shape[1]) if self.tokens_first else (1, 1, *shape)
        return (math.prod(shape[:-3]), *shape[-3:])

    def _measured(self, q: Array, k: Array, v: Array) -> tuple[list, Problem]:
        """The three shapes with their batches broadcast, and the sizes that the kernels need."""
        axes = "tokens, heads" if self.tokens_first else "heads, tokens"

        def require(condition: bool, rule: str) -> None:
            if not condition:
                raise ArgumentError(
                    f"attention: {rule}, but q, k and v have shapes {q.shape}, {k.shape} and "
                    f"{v.shape}, read as (..., {axes}, width)."
                )

        require(min(q.ndim, k.ndim, v.ndim) >= 2, "each needs tokens and a width")
        require(q.ndim > 2 or k.ndim == v.ndim == 2, "q needs an axis of heads if k or v has one")
        order = slice(2, 0, -1) if self.tokens_first else slice(1, 3)
        (heads, queries), (key_heads, keys), of_v = (
            self._four_axes(x.shape)[order] for x in (q, k, v)
        )
        width, value_width = q.shape[-1], v.shape[-1]
        require(k.shape[-1] == width > 0, "q and k need the same width, of 1 or more")
        require(of_v == (key_heads, keys), "k and v need the same heads and tokens")
        divides = heads % key_heads == 0 if key_heads else heads == 0
        require(divides, "the number of k's heads must divide that of q's")
        if max(width, value_width) > WIDEST:
            raise LimitError(
                f"attention: a head can be at most {WIDEST} wide, not {max(width, value_width)}. "
                "Use more heads, or write it with gl.softmax."
            )
        batch = broadcast_shapes(self.name, *(x.shape[:-3] for x in (q, k, v)))
        shapes = [x.shape for x in (q, k, v)]
        shapes = [(*batch, *self._four_axes(x)[1:]) if batch else x for x in shapes]
        scale = width**-0.5 if self.scale is None else float(self.scale)
        sizes = math.prod(batch), heads, heads // (key_heads or 1), queries, keys
        return shapes, Problem(*sizes, self.causal, self.tokens_first, scale)

    def _checked_length(self, problem: Problem, length: Any) -> int | Array:
        fewest = problem.queries if self.causal else 0
        if fewest > problem.keys:
            raise ArgumentError(
                f"attention: with causal=True the queries are the last tokens, so there cannot be "
                f"{problem.queries} of them and only {problem.keys} keys."
            )
        if length is None:
            return problem.keys
        if not isinstance(length, Array):
            length = np.array(whole_number(self.name, "length", length, 0))
        elif length.size != 1 or length.dtype.kind not in "iu":
            raise ArgumentTypeError(
                f"attention: length is one whole number, not {length.dtype} of shape "
                f"{length.shape}."
            )
        complaint = f"attention: length must be from {fewest} to {problem.keys}, not {{}}."
        check_range(length, range(fewest, problem.keys + 1), complaint)
        return length if isinstance(length, Array) else int(length)
