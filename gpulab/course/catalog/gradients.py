"""The backward passes of matmul, softmax and attention."""

import numpy as np

from gpulab.course.catalog.common import ROWS, Row, coalesced, lesson, tried_at
from gpulab.course.catalog.sharing import by_result, by_row
from gpulab.course.exercise import Exercise
from gpulab.course.judging.case import normal

EXERCISES: list[Exercise] = []


def _log_sum(scores: np.ndarray) -> np.ndarray:
    return np.logaddexp.reduce(scores, axis=1)


def _softmax(scores: np.ndarray) -> np.ndarray:
    return np.exp(scores - _log_sum(scores)[:, None])


def _softmax_backward(y: np.ndarray, dy: np.ndarray) -> np.ndarray:
    return y * (dy - (y * dy).sum(axis=1, keepdims=True))


def _d_scores(q: np.ndarray, k: np.ndarray, v: np.ndarray, dy: np.ndarray) -> np.ndarray:
    return _softmax_backward(_softmax(q @ k.T / 2), dy @ v.T)


def _output(q: np.ndarray, k: np.ndarray, v: np.ndarray) -> np.ndarray:
    return _softmax(q @ k.T / 2) @ v


def _average(q: np.ndarray, k: np.ndarray, v: np.ndarray, dy: np.ndarray) -> np.ndarray:
    return (dy * _output(q, k, v)).sum(axis=1)


def _queries(rng: np.random.Generator, queries: int) -> np.ndarray:
    """Some of these meet the keys' large first parts, and give scores near ±128."""
    q = normal(rng, queries, 4)
    q[:, 0] = np.resize([0, 0, 0, 16, -16], queries)
    return q


_ATTENTION = {
    "q": _queries,
    "k": lambda rng, keys: normal(rng, keys, 4) * [1 / 8, 1, 1, 1] + [16, 0, 0, 0],
    "v": "keys, 4",
    "dy": "queries, 4",
    "log_sum": lambda q, k: _log_sum(q @ k.T / 2),
}
_FEW_TOKENS: list[Row] = [(1, 1), (3, 2), (1, 3), (range(36, 60), range(36, 60))]
_TINY_PRODUCTS = [(1, 1, 1), (3, 1, 2), (1, 2, 3)]

add = lesson("12_autograd", EXERCISES)
add(
    "matmul_backward",
    inputs={"a": "m, k", "b": "k, n", "dc": "m, n"},
    reference=lambda a, b, dc: {"da": dc @ b.T, "db": a.T @ dc},
    **tried_at(
        "m n k",
        [(2, 3, 4), (35, 11, 21), (9, 37, 35), (48, 40, 32)],
        [*_TINY_PRODUCTS, (range(17, 30), range(17, 30), range(9, 17)), (72, 64, 144)],
    ),
    threads={"for_a": "k, m", "for_b": "n, k"},
    sharing=by_result("(m + n) * k", steps="m + n"),
    budget={"global_stores": "(m + n) * k"},
)
add(
    "split_weight_gradient",
    inputs={"a": "m, k", "dc": "m, n"},
    reference=lambda a, dc: a.T @ dc,
    **tried_at(
        "m n k",
        [(4, 3, 2), (67, 5, 3), (301, 11, 7), (2048, 8, 4)],
        [*_TINY_PRODUCTS, (range(520, 900), range(2, 9), range(2, 6)), (3001, 6, 5)],
    ),
    scratch={"partial": "ceil(m / 16), k, n"},
    sharing=by_result("k * n", steps="2 * m"),
    budget={
        # Stretches of 16 to 256 rows fit. Going through all the rows takes several times as long.
        "span": "2000 + 1.5 * m",
        "busy_workgroups": 4,
        # A workgroup for each result reads down the columns, and takes three times this.
        "global_sectors": "m * k * n / 2",
    },
    repair=True,
)
add(
    "softmax_backward",
    inputs={
        "y": lambda rng, rows, cols: _softmax(3 * normal(rng, rows, cols)),
        "dy": lambda rng, rows, cols: normal(rng, rows, cols) + 1,
    },
    reference=_softmax_backward,
    **ROWS,
    workgroups="rows",
    sharing=by_row(3),
    budget=coalesced(5),
    rtol=1e-3,
    atol=1e-5,
)
add(
    "attention_backward_q",
    inputs={**_ATTENTION, "y": _output},
    reference=lambda q, k, v, dy: {
        "dq": _d_scores(q, k, v, dy) @ k / 2,
        "average": _average(q, k, v, dy),
    },
    **tried_at(
        "queries keys",
        [(2, 3), (37, 9), (70, 35), (128, 75)],
        [*_FEW_TOKENS, (64, 1030), (1088, 20)],
    ),
    threads="queries",
    sharing=by_result("queries", steps="2 * keys"),
    budget={
        "global_loads": "queries * (8 * keys + 32)",
        "global_stores": "5 * queries",
        "busy_workgroups": "ceil(queries / 1024)",
    },
    atol=4e-3,
)
add(
    "attention_backward_kv",
    inputs={**_ATTENTION, "average": _average},
    reference=lambda q, k, v, dy: {
        "dk": _d_scores(q, k, v, dy).T @ q / 2,
        "dv": _softmax(q @ k.T / 2).T @ dy,
    },
    **tried_at(
        "queries keys",
        [(2, 3), (9, 37), (35, 70), (75, 128)],
        [*_FEW_TOKENS, (1030, 128), (40, 1088)],
    ),
    threads="keys",
    sharing=by_result("keys", steps="3 * queries"),
    budget={
        "global_stores": "8 * keys",
        # Each query's ten numbers once, and a key and a value for each of up to 256 threads.
        "loads_per_workgroup": "11 * queries + 2048",
        "fetched_alone": 0.5,
        # Room for four barriers to a block of 8 queries.
        "barriers_per_workgroup": "queries / 2 + 4",
        "busy_workgroups": "ceil(keys / 1024)",
    },
    atol=4e-3,
)
