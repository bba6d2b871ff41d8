"""The kernels of a transformer: norms, attention, their gradients, and the optimiser."""

from functools import partial

import numpy as np

from gpulab.course.catalog.common import (
    LINES,
    MATRICES,
    ROWS,
    TINY_MATRICES,
    VERY_LOW,
    coalesced,
    lesson,
    rows_up_to,
    tried_at,
)
from gpulab.course.catalog.sharing import by_result, by_row
from gpulab.course.exercise import Exercise
from gpulab.course.judging.case import normal

EXERCISES: list[Exercise] = []

# Far larger than in a real model, so that leaving it out or misplacing it shows.
_NORM = {"weight": "cols", "eps": lambda rng: rng.integers(1, 6) / 10}
# Where the task is to keep a row of up to 512 nearby, each thread may have room for all of it.
_KEEPS_A_ROW = {"local_bytes": 8192}


def _mean(x: np.ndarray) -> np.ndarray:
    return x.mean(axis=-1, keepdims=True)


def _rms_norm(x: np.ndarray, weight: np.ndarray, eps: float) -> np.ndarray:
    return x / np.sqrt(_mean(x * x) + eps) * weight


def _rms_norm_backward(x: np.ndarray, weight: np.ndarray, dy: np.ndarray, eps: float) -> np.ndarray:
    scale, g = 1 / np.sqrt(_mean(x * x) + eps), dy * weight
    return scale * g - scale**3 * x * _mean(g * x)


def _layer_norm_backward(
    x: np.ndarray, weight: np.ndarray, dy: np.ndarray, eps: float
) -> np.ndarray:
    centred = _rms_norm_backward(x - _mean(x), weight, dy, eps)
    return centred - _mean(centred)


def _softmax(x: np.ndarray) -> np.ndarray:
    weights = np.exp(x - x.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


def _sigmoid(z: np.ndarray) -> np.ndarray:
    return (1 + np.tanh(z / 2)) / 2


def _swish_backward(x: np.ndarray, dy: np.ndarray, beta: float) -> np.ndarray:
    s = _sigmoid(beta * x)
    return dy * (s + beta * x * s * (1 - s))


def _gelu(z: np.ndarray) -> np.ndarray:
    return 0.5 * z * (1 + np.tanh(np.sqrt(2 / np.pi) * (z + 0.044715 * z**3)))


def _adam(
    grad: np.ndarray, w: np.ndarray, m: np.ndarray, v: np.ndarray,
    lr: float, beta1: float, beta2: float, eps: float, step: int,
) -> dict[str, np.ndarray]:  # fmt: skip
    m, v = beta1 * m + (1 - beta1) * grad, beta2 * v + (1 - beta2) * grad**2
    change = lr * m / (1 - beta1**step) / (np.sqrt(v / (1 - beta2**step)) + eps)
    return {"w": w - change, "m": m, "v": v}


def _split_heads(qkv: np.ndarray, tokens: int, heads: int) -> dict[str, np.ndarray]:
    return dict(zip("qkv", qkv.reshape(tokens, 3, heads, -1).transpose(1, 2, 0, 3), strict=True))


def _scores(rng: np.random.Generator, rows: int, cols: int) -> np.ndarray:
    """Rows where `exp` overflows, rows where it underflows, and rows with a lone peak."""
    x = normal(rng, rows, cols) + np.resize([200, -200, 0], (rows, 1))
    x[2::3, -2:] += 150
    x[4::3, 1:2] += 150
    x[3::6] -= 1400
    x[7::8] = 2 * VERY_LOW
    x[7::8, cols // 2] = VERY_LOW
    return x


def _with_outliers(rng: np.random.Generator, n: int) -> np.ndarray:
    x = 2 * normal(rng, n)
    x[10::20], x[20::20] = 100, -100
    return x


def _queries(rng: np.random.Generator, count: int) -> np.ndarray:
    """Some of these meet the keys' large first parts, and give scores far beyond ±100."""
    q = normal(rng, count, 4)
    q[:, 0] = np.resize([0, 0, 0, 24, -24], count)
    q[8::10] = [-(2.0**90), 0, 0, 0]  # Its best score is below -1e27.
    return q


def _keys(rng: np.random.Generator, count: int) -> np.ndarray:
    k = normal(rng, count, 4)
    k[:, 0] = np.resize([10, 10, 10, 10, 10, 20], count)
    k[0, 0] = 9.75
    k[50:][-5:, 0] = 30  # The first block does not hold the best score.
    return k


def _far_rows(rng: np.random.Generator, rows: int, cols: int) -> np.ndarray:
    """No one number is near them all, so subtracting a constant does not help."""
    centres = np.resize([10_000, -9_437, 3, 6_291], (rows, 1))
    return centres + np.round(4 * normal(rng, rows, cols)) / 4


add = lesson("10_norms", EXERCISES, **ROWS, sharing=by_row(3), workgroups="rows")
add(
    "rms_norm_rows",
    inputs={"x": "rows, cols", **_NORM},
    reference=_rms_norm,
    budget=coalesced(4),
)
add(
    "stable_variance",
    inputs={"x": _far_rows},
    reference=lambda x: x.var(axis=1),
    rtol=1e-2,
    atol=2e-3,
    repair=True,
)
add(
    "layer_norm_rows",
    inputs={
        "x": lambda rng, rows, cols: normal(rng, rows, cols) + np.resize([1, 1000], (rows, 1)),
        "bias": "cols",
        **_NORM,
    },
    reference=lambda x, weight, bias, eps: _rms_norm(x - _mean(x), weight, eps) + bias,
    sharing=by_row(4),
    budget=coalesced(6),
    atol=1e-2,
)
add(
    "fused_add_norm",
    inputs={"x": "rows, cols", "residual": "rows, cols", **_NORM},
    reference=lambda x, residual, weight, eps: {
        "y": _rms_norm(x + residual, weight, eps),
        "total": x + residual,
    },
    **rows_up_to(512),
    budget={"global_loads": "3 * rows * cols", "global_stores": "2 * rows * cols", **_KEEPS_A_ROW},
)

add = lesson("11_attention", EXERCISES, sharing=by_row(4))
add_softmax = partial(add, inputs={"x": _scores}, reference=_softmax, rtol=1e-3, atol=1e-7)
add_softmax(
    "softmax_overflow",
    **tried_at(
        "rows cols",
        [(3, 4), (13, 1), (70, 19), (256, 8)],
        [*TINY_MATRICES, (range(20, 60), range(5, 30)), (64, 300), (8256, 3)],
    ),
    sharing=by_result("rows", steps="2 * cols"),
    threads="rows",
    budget={"span": "2500 + 200 * cols"},
    repair=True,
)
add_softmax("softmax_rows", **ROWS, workgroups="rows", budget=coalesced(4))
add_softmax(
    "online_softmax",
    # This row is longer than workgroup memory and the local arrays of 256 threads together.
    **rows_up_to(14_400),
    workgroups="rows",
    budget={
        "global_loads": "rows * (2.1 * cols + 256)",
        **coalesced(3),
        "local_bytes": 128,
    },
)
add(
    "causal_attention",
    inputs={"q": lambda rng, n: _queries(rng, n), "k": lambda rng, n: _keys(rng, n), "v": "n, 4"},
    reference=lambda q, k, v, n: _softmax(np.where(np.tri(n), q @ k.T / 2, -np.inf)) @ v,
    **tried_at("n", [3, 10, 67, 128], [1, 2, range(68, 100), 1030]),
    sharing=by_result("n", steps="2 * n"),
    threads="n",
    budget={
        "global_loads": "4 * n * (n + 7)",
        "global_stores": "4 * n",
        "busy_workgroups": "ceil(n / 1024)",
    },
    atol=1e-3,
)
add(
    "flash_attention",
    inputs={
        "q": lambda rng, queries: _queries(rng, queries),
        "k": lambda rng, keys: _keys(rng, keys),
        "v": "keys, 4",
    },
    reference=lambda q, k, v: _softmax(q @ k.T / 2) @ v,
    **tried_at(
        "queries keys",
        [(2, 3), (37, 9), (70, 35), (128, 75)],
        [(1, 1), (3, 2), (1, 3), (range(10, 60), range(36, 70)), (128, 1100), (1088, 40)],
    ),
    sharing=by_result("queries", steps="3 * keys"),
    threads="queries",
    budget={
        "global_loads": "1.25 * queries * keys",
        "global_stores": "4 * queries",
        # Each key and value once, and a query for each of up to 256 threads.
        "loads_per_workgroup": "9 * keys + 1024",
        "fetched_alone": 0.5,
        # Room for four barriers to a block of 8 keys.
        "barriers_per_workgroup": "keys / 2 + 4",
    },
    atol=1e-3,
)

add = lesson("12_autograd", EXERCISES, sharing=by_result("n"))
add(
    "swish_forward",
    inputs={"x": _with_outliers, "beta": lambda rng: rng.integers(12, 25) / 10},
    reference=lambda x, beta: x * _sigmoid(beta * x),
    **LINES,
    threads="n",
)
add(
    "swish_backward",
    inputs={"x": _with_outliers, "dy": "n", "beta": lambda rng: rng.integers(12, 25) / 10},
    reference=_swish_backward,
    **LINES,
    threads="n",
)
add(
    "bias_backward",
    inputs={"dy": "rows, cols"},
    reference=lambda dy: dy.sum(axis=0),
    **tried_at(
        "rows cols",
        [(2, 3), (67, 5), (3, 301), (64, 128)],
        [*TINY_MATRICES, (range(5, 40), range(65, 200)), (300, 64), (64, 1088)],
    ),
    sharing=by_result("cols", steps="1.5 * rows"),
    budget={"global_sectors": "rows * cols / 3", "busy_workgroups": "ceil(cols / 1024)"},
)
add = lesson("12_autograd", EXERCISES, **ROWS, sharing=by_row(4), workgroups="rows")
add(
    "rms_norm_backward",
    inputs={"x": "rows, cols", "dy": "rows, cols", **_NORM},
    reference=_rms_norm_backward,
    budget=coalesced(7),
)
add(
    "layer_norm_backward",
    inputs={"x": "rows, cols", "dy": "rows, cols", **_NORM},
    reference=_layer_norm_backward,
    sharing=by_row(6),
    budget=coalesced(9),
)
add(
    "add_norm_backward",
    inputs={"total": "rows, cols", "dy": "rows, cols", "dtotal": "rows, cols", **_NORM},
    reference=lambda total, weight, dy, dtotal, eps: (
        _rms_norm_backward(total, weight, dy, eps) + dtotal
    ),
    **rows_up_to(512),
    budget={"global_loads": "4 * rows * cols", **_KEEPS_A_ROW},
)

add = lesson("13_transformer", EXERCISES)
add(
    "cross_entropy_grad",
    inputs={"logits": _scores, "targets": lambda rng, rows, cols: rng.integers(0, cols, rows)},
    reference=lambda logits, targets, rows, cols: (
        (_softmax(logits) - (np.arange(cols) == targets[:, None])) / rows
    ),
    **ROWS,
    workgroups="rows",
    sharing=by_row(4),
    rtol=1e-3,
    atol=1e-6,
)
add(
    "adam_step",
    inputs={
        "grad": "n",
        "w": "n",
        "m": "n",
        "v": lambda rng, n: abs(normal(rng, n)),
        "lr": lambda rng: rng.integers(2, 9) / 10,
        "beta1": lambda rng: rng.integers(70, 90) / 100,
        "beta2": lambda rng: rng.integers(92, 99) / 100,
        "eps": lambda rng: rng.integers(1, 6) / 10,
        "step": lambda rng: rng.integers(2, 7),
    },
    reference=_adam,
    **LINES,
    threads="n",
    sharing=by_result("n", steps=3),
    budget={"global_loads": "4 * n", "global_stores": "3 * n"},
)

add = lesson("14_gpt2", EXERCISES)
add(
    "bias_gelu",
    inputs={
        "x": lambda rng, rows, cols: _with_outliers(rng, rows * cols).reshape(rows, cols),
        "bias": "cols",
    },
    reference=lambda x, bias: _gelu(x + bias),
    **MATRICES,
    sharing=by_result("rows * cols", steps=2),
    threads="rows * cols",
)
add(
    "split_heads",
    inputs={"qkv": "tokens, 3 * heads * width"},
    reference=_split_heads,
    **tried_at(
        "tokens heads width",
        [(2, 2, 2), (19, 5, 3), (3, 2, 70), (16, 3, 32)],
        [(1, 1, 1), (1, 3, 2), (3, 1, 3), (range(5, 12), range(2, 5), range(9, 30)), (96, 3, 32)],
    ),
    sharing=by_result("tokens * heads * width", steps=2),
    budget={"global_sectors": "2 * tokens * heads * width"},
)
