"""A modern language model's kernels."""

import numpy as np
from numpy.random import Generator

from gpulab.course.catalog.common import ROWS, VERY_LOW, coalesced, lesson, tried_at
from gpulab.course.catalog.sharing import by_result, by_row
from gpulab.course.exercise import Exercise

EXERCISES: list[Exercise] = []

_BLOCK = 256


def _turns(rng: Generator, places: int, pairs: int) -> np.ndarray:
    angles = rng.uniform(-np.pi, np.pi, (places, pairs))
    return np.stack([np.cos(angles), np.sin(angles)], axis=-1)


def _turned(x: np.ndarray, turns: np.ndarray) -> np.ndarray:
    (a, b), cos, sin = np.split(x, 2, axis=-1), turns[..., 0], turns[..., 1]
    return np.concatenate([a * cos - b * sin, a * sin + b * cos], axis=-1)


def _place(rng: Generator, context: int) -> np.ndarray:
    """The first of three, the last of two or an odd number, or else a little before the middle."""
    if context % 2 or context == 2:
        return np.array([0 if context == 3 else context - 1])
    return np.array([rng.integers(context * 2 // 5, context // 2 + 1)])


def _remembered(
    qkv: np.ndarray, turns: np.ndarray, place: np.ndarray, keys: np.ndarray, values: np.ndarray
) -> dict[str, np.ndarray]:
    at, keys, values = int(place[0]), keys.copy(), values.copy()
    q, k, v = np.split(qkv, [-2 * len(keys), -len(keys)])
    keys[:, :, at], values[:, at] = _turned(k, turns[at]), v
    return {"q": _turned(q, turns[at]), "keys": keys, "values": values}


def _keys(rng: Generator, kv_heads: int, width: int, context: int) -> np.ndarray:
    """Each head's scores lie close together, but `exp` would overflow, or give only 0."""
    keys = rng.normal(size=(kv_heads, width, context))
    if width > 2:
        keys[:, 0] += 150 * width**0.5
    return keys


def _queries(rng: Generator, heads: int, width: int) -> np.ndarray:
    q = rng.normal(size=(heads, width))
    q[:, 0] = np.resize([1, -1], heads)
    return q


def _attention(
    q: np.ndarray, keys: np.ndarray, values: np.ndarray, place: np.ndarray, width: int
) -> np.ndarray:
    count, groups = int(place[0]) + 1, q.reshape(len(keys), -1, width)
    scores = groups @ keys[:, :, :count] / width**0.5
    shares = np.exp(scores - scores.max(-1, keepdims=True))
    return (shares / shares.sum(-1, keepdims=True) @ values[:, :count]).reshape(q.shape)


def _seen(heads: int, width: int, place: np.ndarray) -> int:
    """The elements of keys that all the heads look at together, and so those of values too."""
    return heads * width * (int(place[0]) + 1)


def _swiglu(gate: np.ndarray, up: np.ndarray, x: np.ndarray) -> np.ndarray:
    g = gate @ x
    return g * np.exp(-np.logaddexp(0, -g)) * (up @ x)


def _tied_scores(rng: Generator, n: int) -> np.ndarray:
    """Ties everywhere. Of the blocks, every second lies below 0, and the fifth far below."""
    blocks = np.arange(n) // _BLOCK
    scores = rng.integers(min(n, 90), size=n) / 4 - 30 * (blocks % 2)
    return np.where(blocks == 4, VERY_LOW, scores)


def _likeliest(scores: np.ndarray, tokens: np.ndarray, n: int, k: int) -> dict[str, np.ndarray]:
    starts = range(0, n, _BLOCK)
    kept = [at + np.argsort(-scores[at : at + _BLOCK], kind="stable")[:k] for at in starts]
    order = np.concatenate(kept)
    return {"kept_scores": scores[order], "kept_tokens": tokens[order]}


def _noise(rng: Generator, scores: np.ndarray, temperature: float, rows: int) -> np.ndarray:
    """Each row's winner gets a lead, so that rounding cannot change who it is."""
    noise = rng.gumbel(size=(rows, len(scores)))
    noise[np.arange(rows), (scores + temperature * noise).argmax(1)] += 0.01
    return noise


add = lesson("21_chat_model", EXERCISES)
add(
    "rope_in_place",
    inputs={
        "turns": lambda rng, tokens, pairs: _turns(rng, tokens, pairs),
        "x": "tokens, heads, 2 * pairs",
    },
    reference=lambda x, turns: _turned(x, turns[:, None]),
    **tried_at(
        "tokens heads pairs",
        [(2, 1, 2), (7, 5, 3), (2, 3, 150), (12, 4, 32)],
        [(1, 1, 1), (1, 3, 2), (3, 2, 3), (range(3, 8), range(2, 7), range(9, 30)), (33, 8, 32)],
    ),
    sharing=by_result("tokens * heads * pairs", steps=2),
    budget={
        "global_loads": "4 * tokens * heads * pairs",
        "global_stores": "2 * tokens * heads * pairs",
        "global_sectors": "3.2 * tokens * heads * pairs",
    },
    repair=True,
)
add(
    "rotate_and_remember",
    inputs={
        "qkv": "heads + 2 * kv_heads, 2 * pairs",
        "turns": lambda rng, context, pairs: _turns(rng, context, pairs),
        "place": _place,
        "keys": "kv_heads, 2 * pairs, context",
        "values": "kv_heads, context, 2 * pairs",
    },
    reference=_remembered,
    **tried_at(
        "heads kv_heads pairs context",
        [(2, 1, 1, 2), (6, 2, 3, 7), (3, 3, 70, 10), (24, 8, 32, 12)],
        [
            *[(1, 1, 1, 1), (3, 1, 2, 3), (2, 2, 3, 2)],
            (range(3, 9), range(1, 4), range(9, 30), range(4, 20)),
            (108, 12, 64, 6),
        ],
    ),
    sharing=by_result("(heads + 2 * kv_heads) * pairs", steps=3),
    threads="pairs, heads + 2 * kv_heads",
    budget={"global_stores": "(heads + 2 * kv_heads) * 2 * pairs"},
)
add(
    "grouped_attention",
    inputs={"q": _queries, "keys": _keys, "values": "kv_heads, context, width", "place": _place},
    reference=_attention,
    **tried_at(
        "heads kv_heads width context",
        [(2, 1, 2, 2), (6, 2, 5, 7), (3, 3, 19, 67), (4, 2, 64, 160)],
        [
            *[(1, 1, 1, 1), (3, 1, 2, 3), (2, 2, 3, 2)],
            (6, 3, range(9, 30), range(20, 70)),
            (2, 1, 24, 1023),
        ],
    ),
    sharing={"lane_efficiency": 0.2, "local_bytes": 1024, "busy_workgroups": "heads"},
    workgroups="heads",
    budget={
        "span": lambda width, place: 1500 + 2.5 * _seen(1, width, place),
        # A key, a value and the query for each, and room for every thread to load the query too.
        "global_loads": lambda heads, width, place: 3 * _seen(heads, width, place) + 2048 * heads,
        "global_sectors": lambda heads, width, place: _seen(heads, width, place),
    },
    atol=1e-3,
)
add(
    "swiglu_product",
    inputs={"gate": "rows, cols", "up": "rows, cols", "x": "cols"},
    reference=_swiglu,
    **ROWS,
    sharing=by_row(3),
    workgroups="rows",
    budget={"global_loads": "3 * rows * cols", **coalesced(3)},
    rtol=1e-3,
)
add(
    "keep_likeliest",
    inputs={"scores": _tied_scores, "tokens": lambda rng, n: rng.permutation(n + 40)[:n]},
    reference=_likeliest,
    **tried_at(
        "n k",
        [(6, 3), (67, 5), (259, 7), (700, 32)],
        [(1, 1), (2, 3), (3, 2), (range(257, 320), 64), (4200, 8)],
    ),
    sharing={"lane_efficiency": 0.2, "local_bytes": 1024, "busy_workgroups": "ceil(n / 256)"},
    workgroups="ceil(n / 256)",
    budget={
        "span": 25_000,
        "global_loads": "4 * n",
        "global_stores": "2 * k * ceil(n / 256)",
        "fetched_alone": 0.5,
    },
)
add(
    "draw_token",
    inputs={
        "scores": lambda rng, cols: rng.normal(size=cols) - 2000 * (cols % 2),
        "tokens": lambda rng, cols: rng.permutation(cols + 40)[:cols],
        "temperature": lambda rng, cols: 0.0 if cols == 2 else rng.choice([0.4, 0.6, 1.7]),
        "noise": _noise,
    },
    reference=lambda scores, tokens, noise, temperature: tokens[
        (scores + temperature * noise).argmax(1)
    ],
    **ROWS,
    sharing=by_row(2),
    workgroups="rows",
    budget=coalesced(2),
)
