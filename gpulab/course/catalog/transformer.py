"""The kernels of a transformer: norms, attention, their gradients, and the optimiser."""

from functools import partial

import numpy as np

from gpulab.course.catalog.common import LINES, MATRICES, ROWS, lesson, sizes
from gpulab.course.exercise import Exercise
from gpulab.course.judging.problem import normal

EXERCISES: list[Exercise] = []

# Far larger than in a real model, so that leaving it out or misplacing it shows.
_NORM = {"weight": "cols", "eps": lambda rng: rng.integers(1, 6) / 10}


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
    return x


def _with_outliers(rng: np.random.Generator, n: int) -> np.ndarray:
    x = 2 * normal(rng, n)
    x[10::20], x[20::20] = 100, -100
    return x


def _queries(rng: np.random.Generator, count: int) -> np.ndarray:
    """Some of these meet the keys' large first parts, and give scores far beyond ±100."""
    q = normal(rng, count, 4)
    q[:, 0] = np.resize([0, 0, 0, 24, -24], count)
    return q


def _keys(rng: np.random.Generator, count: int) -> np.ndarray:
    k = normal(rng, count, 4)
    k[:, 0] = np.resize([10, 10, 10, 10, 10, 20], count)
    return k


add = lesson("10_norms", EXERCISES, sizes=ROWS, workgroups="rows")
add(
    "rms_norm_rows",
    inputs={"x": "rows, cols", **_NORM},
    reference=_rms_norm,
    budget={"global_sectors": "1.5 * rows * cols"},
)
add(
    "stable_variance",
    inputs={"x": lambda rng, rows, cols: 10_000 + np.round(4 * normal(rng, rows, cols)) / 4},
    reference=lambda x: x.var(axis=1),
    rtol=1e-2,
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
    budget={"global_sectors": "2 * rows * cols"},
    atol=1e-2,
)
add(
    "fused_add_norm",
    inputs={"x": "rows, cols", "residual": "rows, cols", **_NORM},
    reference=lambda x, residual, weight, eps: {
        "y": _rms_norm(x + residual, weight, eps),
        "total": x + residual,
    },
    budget={"global_loads": "3 * rows * cols", "global_stores": "2 * rows * cols"},
)

add = lesson("11_attention", EXERCISES)
add_softmax = partial(add, inputs={"x": _scores}, reference=_softmax, rtol=1e-3, atol=1e-7)
add_softmax(
    "softmax_overflow",
    sizes=sizes("rows cols", (3, 4), (13, 1), (70, 19)),
    threads="rows",
    repair=True,
)
add_softmax(
    "softmax_rows", sizes=ROWS, workgroups="rows", budget={"global_sectors": "1.5 * rows * cols"}
)
add_softmax(
    "online_softmax",
    sizes=ROWS,
    workgroups="rows",
    budget={"global_loads": "2.5 * rows * cols", "global_sectors": "rows * cols"},
)
add(
    "causal_attention",
    inputs={"q": lambda rng, n: _queries(rng, n), "k": lambda rng, n: _keys(rng, n), "v": "n, 4"},
    reference=lambda q, k, v, n: _softmax(np.where(np.tri(n), q @ k.T / 2, -np.inf)) @ v,
    sizes=sizes("n", 3, 10, 67),
    threads="n",
    budget={"global_loads": "4 * n * (n + 3)", "global_stores": "4 * n"},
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
    sizes=sizes("queries keys", (2, 3), (37, 9), (70, 75)),
    threads="queries",
    budget={"global_loads": "1.25 * queries * keys", "global_stores": "4 * queries"},
    atol=1e-3,
)

add = lesson("12_autograd", EXERCISES)
add(
    "swish_forward",
    inputs={"x": _with_outliers, "beta": lambda rng: rng.integers(12, 25) / 10},
    reference=lambda x, beta: x * _sigmoid(beta * x),
    sizes=LINES,
    threads="n",
)
add(
    "swish_backward",
    inputs={"x": _with_outliers, "dy": "n", "beta": lambda rng: rng.integers(12, 25) / 10},
    reference=_swish_backward,
    sizes=LINES,
    threads="n",
)
add(
    "bias_backward",
    inputs={"dy": "rows, cols"},
    reference=lambda dy: dy.sum(axis=0),
    sizes=sizes("rows cols", (2, 3), (67, 5), (3, 301), (32, 128)),
    budget={"global_sectors": "rows * cols / 3"},
)
add = lesson("12_autograd", EXERCISES, sizes=ROWS, workgroups="rows")
add(
    "rms_norm_backward",
    inputs={"x": "rows, cols", "dy": "rows, cols", **_NORM},
    reference=_rms_norm_backward,
    budget={"global_sectors": "3 * rows * cols"},
)
add(
    "layer_norm_backward",
    inputs={"x": "rows, cols", "dy": "rows, cols", **_NORM},
    reference=_layer_norm_backward,
    budget={"global_sectors": "4 * rows * cols"},
)
add(
    "add_norm_backward",
    inputs={"total": "rows, cols", "dy": "rows, cols", "dtotal": "rows, cols", **_NORM},
    reference=lambda total, weight, dy, dtotal, eps: (
        _rms_norm_backward(total, weight, dy, eps) + dtotal
    ),
    budget={"global_loads": "4 * rows * cols"},
)

add = lesson("13_transformer", EXERCISES)
add(
    "cross_entropy_grad",
    inputs={"logits": _scores, "targets": lambda rng, rows, cols: rng.integers(0, cols, rows)},
    reference=lambda logits, targets, rows, cols: (
        (_softmax(logits) - (np.arange(cols) == targets[:, None])) / rows
    ),
    sizes=ROWS,
    workgroups="rows",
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
    sizes=LINES,
    threads="n",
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
    sizes=MATRICES,
    threads="rows * cols",
)
add(
    "split_heads",
    inputs={"qkv": "tokens, 3 * heads * width"},
    reference=_split_heads,
    sizes=sizes("tokens heads width", (2, 2, 2), (19, 5, 3), (3, 2, 70), (16, 3, 32)),
    budget={"global_sectors": "2 * tokens * heads * width"},
)
