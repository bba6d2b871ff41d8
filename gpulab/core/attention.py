"""Attention as users call it."""

from gpulab.core.habits import explains_arguments
from gpulab.core.tensor import Tensor, apply, checked
from gpulab.ops.attention import Attention


@explains_arguments
def attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    causal: bool = False,
    scale: float | None = None,
    *,
    length: int | Tensor | None = None,
    tokens_first: bool = False,
) -> Tensor:
    """softmax(q kᵀ * scale) v for each head, without ever storing the scores.

    The shapes are (..., heads, tokens, width), or with `tokens_first`, (..., tokens, heads, width).
    k and v may have fewer heads, each serving a run of q's. `scale` is 1 / sqrt(width) by default.
    With `causal`, the queries are the last tokens, and none sees a later one. With `length`, only
    that many keys and values are used, from the front, as in a cache that is not yet full.
    """
    q, k, v = (checked("attention", x) for x in (q, k, v))
    return apply(Attention(causal, scale, tokens_first), q, k, v, length)
