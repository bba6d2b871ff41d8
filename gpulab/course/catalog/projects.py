"""The open projects that end the two tracks."""

import numpy as np

from gpulab.core.attention import attention
from gpulab.core.tensor import Tensor
from gpulab.course.catalog.common import lesson, tried_at
from gpulab.course.exercise import Exercise
from gpulab.course.judging.case import normal
from gpulab.course.project import Project
from gpulab.ops.gather import positions_by_row

EXERCISES: list[Exercise] = []


KEY_LIMIT = 2**16
SHARING, WIDTH = 3, 64
_PERIOD = 16381  # A prime, so that no two rows of a cache are alike.


def _token_ids(rng: np.random.Generator, n: int) -> np.ndarray:
    """As with words, the one of rank r turns up about 1 / r as often as the commonest."""
    ranks = (KEY_LIMIT ** rng.random(n)).astype(int)
    return ranks * 40503 % KEY_LIMIT  # An odd factor scatters them, and keeps them distinct.


def _library_sort(keys: Tensor) -> Tensor:
    return Tensor(positions_by_row(keys._array, KEY_LIMIT))


def _attend(q: np.ndarray, k: np.ndarray, v: np.ndarray) -> np.ndarray:
    scores = q @ k.swapaxes(1, 2) / np.sqrt(WIDTH)
    weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return weights @ v / weights.sum(axis=-1, keepdims=True)


def _library_attention(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    """As a model calls it: three heads of one query each, which share a head of the cache."""
    return attention(q.reshape(-1, 1, WIDTH), k, v).reshape(q.shape)


def _even_scores(rng: np.random.Generator, groups: int, tokens: int) -> dict[str, np.ndarray]:
    """Every token has a say in the result. The values repeat, so that few travel to a browser."""
    shapes = {"q": (groups, SHARING, WIDTH), **dict.fromkeys("kv", (groups, tokens, WIDTH))}
    return {
        name: np.resize(rng.standard_normal(_PERIOD, np.float32), shape)
        for name, shape in shapes.items()
    }


def _keys(rng: np.random.Generator, n: int) -> np.ndarray:
    """Many are equal, and the least and the greatest that are allowed are among them."""
    keys = _token_ids(rng, n)
    keys[1::11], keys[4::13] = KEY_LIMIT - 1, 0
    keys[n // 2 : n // 2 + n // 8] = keys[0]  # A run that fills whole blocks.
    return keys


def _queries(rng: np.random.Generator, groups: int) -> np.ndarray:
    """Two of each three meet the keys' large first parts, and give scores near ±128."""
    q = normal(rng, groups, SHARING, WIDTH)
    q[..., 0] = [0, 32, -32]
    return q


def _cached_keys(rng: np.random.Generator, groups: int, tokens: int) -> np.ndarray:
    k = normal(rng, groups, tokens, WIDTH)
    k[..., 0] = 32 + k[..., 0] / 4
    k[1::2, 100:][:, -3:, 0] += 32  # No one shift suits both ends of this cache.
    return k


lesson("23_parallel_project", EXERCISES, Project)(
    "sort_positions",
    inputs={"keys": _keys},
    reference=lambda keys: np.argsort(keys, kind="stable"),
    **tried_at("n", [5, 67, 301, 2048], [1, 2, 3, range(513, 700), 6001]),
    scratch=dict.fromkeys(["spare_a", "spare_b", "spare_c"], "2 * n + 4096"),
    sharing={"span": "8000 + n", "instructions": "200 * n", "busy_workgroups": "n // 3000"},
    repair=True,
    library=_library_sort,
    scored_at={"n": 65536},
    scored_inputs=lambda rng, n: {"keys": _token_ids(rng, n)},
)
lesson("24_models_project", EXERCISES, Project)(
    "long_cache_attention",
    inputs={"q": _queries, "k": _cached_keys, "v": f"groups, tokens, {WIDTH}"},
    reference=_attend,
    **tried_at(
        "groups tokens",
        [(1, 2), (3, 19), (2, 131)],
        [(1, 1), (2, 3), (1, range(33, 64)), (2, range(520, 560))],
    ),
    scratch={"spare": f"groups * {SHARING} * (2 * tokens + 256)"},
    sharing={"span": "6000 + 60 * tokens", "busy_workgroups": "groups"},
    atol=1e-3,
    repair=True,
    library=_library_attention,
    scored_at={"groups": 12, "tokens": 8192},
    scored_inputs=_even_scores,
)
