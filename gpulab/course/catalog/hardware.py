"""Divergence, occupancy and span."""

from collections.abc import Callable

import numpy as np

from gpulab.course.catalog.common import LONG, TINY_MATRICES, coalesced, lesson, tried_at
from gpulab.course.catalog.sharing import by_result, by_row
from gpulab.course.exercise import Exercise
from gpulab.course.judging.case import normal

EXERCISES: list[Exercise] = []


def _repeated(step: Callable[[np.ndarray], np.ndarray], x: np.ndarray, times: int) -> np.ndarray:
    for _ in range(times):
        x = step(x)
    return x


def _stereo(x: np.ndarray, steps: int) -> np.ndarray:
    left = _repeated(lambda v: v - 0.02 * v**3, x, steps)
    right = _repeated(lambda v: v + 0.02 * v / (1 + abs(v)), x, steps)
    return np.where(np.arange(x.size) % 2, right, left)


def _cooling_times(rng: np.random.Generator, cols: int) -> np.ndarray:
    """Short ones and zeros, but for one in every eight."""
    steps = rng.integers(0, 12, cols)
    slow = np.minimum(np.arange(0, cols, 8) + rng.integers(8, size=-(-cols // 8)), cols - 1)
    steps[slow] = rng.integers(60, 100, slow.size)
    return steps


def _cooled(x: np.ndarray, steps: np.ndarray) -> np.ndarray:
    for step in range(steps.max()):
        x = np.where(step < steps, x - 0.01 * x * abs(x), x)
    return x


def _rarely_loud(rng: np.random.Generator, n: int) -> np.ndarray:
    """Six in every 64 are loud, so that no seed is unlucky, and one of the rest is exactly 1.

    The sizes from 600 to 999 have no budget, and begin with enough loud values to fill any queue.
    """
    ranks = rng.random((n // 64 + 1, 64)).argsort(axis=1).ravel()[:n]
    is_loud = ranks < 6
    is_loud[: 512 if 600 <= n < 1000 else 1] = True
    quiet = np.where(ranks == 6, 1, rng.uniform(-3, 1, n))
    return np.where(is_loud, rng.uniform(1.1, 3, n), quiet)


def _chains(rng: np.random.Generator, rows: int, cols: int) -> np.ndarray:
    """Nodes in a random order. Even rows are one chain, and odd rows are cut into several."""
    links = np.empty((rows, cols), int)
    for row in range(rows):
        order = rng.permutation(cols)
        is_end = rng.random(cols) < 0.1 * (row % 2)
        is_end[-1] = True
        links[row, order] = np.where(is_end, order, np.roll(order, -1))
    return links


def _hops(links: np.ndarray, rows: int, cols: int) -> np.ndarray:
    at, hops = np.tile(np.arange(cols), (rows, 1)), np.zeros((rows, cols), int)
    for _ in range(cols):
        following = np.take_along_axis(links, at, axis=1)
        hops += following != at
        at = following
    return hops


def _walkers(n: int, first: int, factor: int) -> dict[str, np.ndarray]:
    factors = np.full(n, factor, np.uint32)
    factors[0] = first
    seeds = state = np.cumprod(factors, dtype=np.uint32)
    places = np.zeros(n, int)
    for _ in range(16):
        state = state * np.uint32(1664525) + np.uint32(1013904223)
        places += np.where(state >= 2**31, 1, -1)
    return {"seeds": seeds, "places": places}


add = lesson("16_inside_the_gpu", EXERCISES)
add(
    "room_for_more",
    inputs={"x": lambda rng, rows, cols: normal(rng, rows, cols) + 3 * normal(rng, rows, 1)},
    reference=lambda x: x - x.mean(axis=1, keepdims=True),
    **tried_at(
        "rows cols",
        [(2, 5), (3, 67), (2, 301), (12, 256)],
        [*TINY_MATRICES, (range(2, 5), range(513, 700)), (5, 2048)],
    ),
    sharing=by_row(2),
    workgroups="rows",
    budget={"workgroup_bytes_per_thread": 24, "global_loads": "rows * cols", **coalesced(2)},
    repair=True,
)
# A kernel can keep every lane active on work that it throws away. Flops and instructions show that.
add(
    "regroup_branch",
    inputs={"x": lambda rng, n: rng.uniform(-2, 2, n)},
    reference=_stereo,
    **tried_at(
        "n steps",
        [(5, 1), (67, 7), (256, 0), (2001, 40)],
        [(1, 3), (2, 2), (3, 5), (range(300, 900), range(2, 30)), (LONG + 3, 30)],
    ),
    sharing=by_result("n", steps="steps / 2"),
    featured=["lane_efficiency"],
    budget={"lane_efficiency": 0.8, "flops": "4.5 * steps * n", "instructions": "0.4 * steps * n"},
    repair=True,
)
add(
    "uneven_loops",
    inputs={
        "x": lambda rng, rows, cols: rng.uniform(-2, 9, (rows, cols)),
        "steps": _cooling_times,
    },
    reference=_cooled,
    **tried_at(
        "rows cols",
        [(2, 3), (5, 2), (19, 70), (67, 21), (64, 40)],
        [*TINY_MATRICES, (range(17, 50), range(17, 40)), (256, 33)],
    ),
    sharing=by_result("rows * cols", steps=20),
    featured=["lane_efficiency"],
    budget={
        "lane_efficiency": 0.8,
        "flops": lambda rows, steps: 4 * rows * steps.sum(),
        "instructions": lambda rows, cols, steps: rows * (steps.sum() / 2 + 2 * cols),
    },
    repair=True,
)
add(
    "queue_rare_work",
    inputs={"x": _rarely_loud},
    reference=lambda x, steps: np.where(x > 1, _repeated(lambda v: v - 0.002 * v**3, x, steps), x),
    **tried_at(
        "n steps",
        [(5, 1), (67, 7), (256, 20), (2001, 100)],
        [(1, 3), (2, 2), (3, 5), (range(600, 1000), range(2, 30)), (LONG + 3, 100)],
    ),
    sharing=by_result("n", steps="steps / 4"),
    threads="n",
    featured=["lane_efficiency"],
    budget={"lane_efficiency": 0.35, "flops": "steps * n", "instructions": "0.12 * steps * n"},
    repair=True,
)
add(
    "pointer_jumping",
    inputs={"links": _chains},
    reference=_hops,
    **tried_at(
        "rows cols",
        [(2, 5), (3, 67), (2, 130), (5, 256)],
        [*TINY_MATRICES, (range(2, 5), range(131, 256)), (20, 256)],
    ),
    sharing=by_result("rows * cols", steps=10),
    workgroups="rows",
    # An unrolled walk has a short span too, but it still makes a load for each hop.
    featured=["span"],
    budget={
        "span": "3.5 * cols",
        "repeats": "cols / 3",
        "shared_loads": "56 * rows * cols",
        "global_loads": "32 * rows * cols",
    },
)
add(
    "jump_ahead",
    inputs={
        # An even factor would soon make every seed 0.
        "first": lambda rng: 2 * int(rng.integers(2**20)) + 1,
        "factor": lambda rng: 8 * int(rng.integers(2**10, 2**20)) + 5,
    },
    reference=_walkers,
    **tried_at("n", [5, 67, 256, 901], [1, 2, 3, range(100, 400), LONG + 3]),
    sharing=by_result("n", steps=15),
    threads="n",
    featured=["span"],
    budget={"span": 1500},
    repair=True,
)
