"""Kernels for the student's own library."""

import numpy as np

from gpulab.course.catalog.common import LINES, LONG, VERY_LOW, lesson, tried_at
from gpulab.course.catalog.sharing import by_result
from gpulab.course.exercise import Exercise
from gpulab.course.judging.case import normal

EXERCISES: list[Exercise] = []


def _scores(rng: np.random.Generator, n: int) -> np.ndarray:
    """Most are small. A few of each sign are near where `exp` overflows, or far beyond."""
    scores = 3 * normal(rng, n)
    scores[3::16] = np.resize([100, -100, 17, -17, 88.8, -88.8, 3e4, -3e4], scores[3::16].size)
    return scores


def _labels(rng: np.random.Generator, n: int) -> np.ndarray:
    labels = rng.choice([-1.0, 1.0], n)
    labels[3:4] = -1  # So that the first case already overflows.
    return labels


def _runs(rng: np.random.Generator, n: int, pieces: int) -> np.ndarray:
    """Many ties and near ties, and runs that lie wholly below 0, or far below."""
    x = rng.integers(-2, 3, (n, pieces)).astype(float)
    x[4::5] = 1 + x[4::5] / 2**20
    x[1::5] -= 4
    x[7::10] = (x[7::10] + 3) * VERY_LOW
    return x


def _maxout_backward(x: np.ndarray, dy: np.ndarray, pieces: int) -> np.ndarray:
    return dy[:, None] * (np.arange(pieces) == x.argmax(axis=1)[:, None])


add = lesson("22_library", EXERCISES)
add(
    "logistic_loss",
    inputs={"score": _scores, "label": _labels},
    reference=lambda score, label: np.logaddexp(0, -label * score),
    **LINES,
    threads="n",
    sharing=by_result("n", steps=2),
    atol=1e-4,
    repair=True,
)
add(
    "maxout_backward",
    inputs={"x": _runs, "dy": "n"},
    reference=_maxout_backward,
    **tried_at(
        "n pieces",
        [(3, 3), (67, 2), (9, 37), (1001, 4)],
        [(1, 1), (2, 3), (3, 1), (range(70, 300), range(5, 9)), (LONG + 3, 3)],
    ),
    threads="n",
    sharing=by_result("n", steps="2 * pieces"),
    repair=True,
)
add(
    "dense_relu",
    inputs={"a": "m, k", "b": "k, n", "bias": "n"},
    reference=lambda a, b, bias: np.maximum(a @ b + bias, 0),
    # At the longest k, not even the 8 rows and 8 columns of one tile fit in workgroup memory.
    **tried_at(
        "m n k",
        [(2, 3, 4), (35, 11, 21), (9, 37, 35), (64, 64, 32)],
        [
            *[(1, 1, 1), (3, 1, 2), (1, 2, 3)],
            (range(17, 40), range(17, 40), range(9, 20)),
            *[(128, 128, 32), (64, 64, 288)],
        ],
    ),
    threads="n, m",
    sharing=by_result("m * n", steps="k"),
    budget={
        "global_loads": "m * n * k / 2",
        "global_stores": "m * n",
        "tile_reads": "m * n * k / 16",
        "refetched": 0.5,
        "instructions": "4 * m * n * k",
    },
)
