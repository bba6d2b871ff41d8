"""Threads that work together: coalescing, workgroup memory and reductions."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gpulab.course.catalog.common import (
    LINES,
    LONG,
    ROWS,
    TINY_MATRICES,
    VERY_LOW,
    coalesced,
    lesson,
    tried_at,
)
from gpulab.course.catalog.sharing import by_result, by_row
from gpulab.course.exercise import Exercise
from gpulab.course.judging.case import normal

EXERCISES: list[Exercise] = []

# Sectors are counted where rows start on one.
_ALIGNED = tried_at(
    "rows cols",
    [(2, 3), (5, 2), (19, 70), (67, 21), (64, 96)],
    [*TINY_MATRICES, (range(33, 64), range(33, 64)), (272, 32)],
)
_COUNTED = tried_at("n", [7, 67, 256, 2001], [1, 2, 3, range(300, 900), LONG + 3])
_EACH_FETCHES_ITS_OWN = {"refetched": 0.5, "fetched_alone": 0.5}
# The span has room for a tree over each chunk of a row, but not for a loop along all of it.
_ONE_TREE = {**coalesced(1), "span": "100 + 2.5 * cols", "repeats": "2 + cols / 5"}


def _diffuse(x: np.ndarray, steps: int) -> np.ndarray:
    for _ in range(steps):
        x = 0.25 * np.roll(x, 1, axis=1) + 0.5 * x + 0.25 * np.roll(x, -1, axis=1)
    return x


def _tied_peaks(rng: np.random.Generator, rows: int, cols: int) -> np.ndarray:
    """Negative rows. The first peaks in its last column, and the others at several columns."""
    x = -2 - abs(normal(rng, rows, cols))
    x[0, -1] = -1
    for row in x[1:]:
        row[rng.integers(min(1, cols - 1), cols, 2 + cols // 40)] = -1
    x[2::3] *= -VERY_LOW / 10
    return x


def _sinking_rows(rng: np.random.Generator, rows: int, cols: int) -> np.ndarray:
    """Each row lies below the one before, and every third far below. Some peak at the very end."""
    x = normal(rng, rows, cols) - 6 * np.arange(rows)[:, None]
    x[3::4, -1] += 9
    x[2::3] *= -VERY_LOW / 200
    return x


def _brightnesses(rng: np.random.Generator, n: int) -> np.ndarray:
    """A long image has a white stretch, as photographs do, which overflows a narrow counter."""
    x = rng.integers(0, 256, n)
    x[1000:5000] = 255
    return x


add = lesson("04_coalescing", EXERCISES, sharing=by_result("rows * cols"))
add(
    "along_the_rows",
    inputs={"a": "rows, cols", "b": "rows, cols"},
    reference=lambda a, b: (a - b) ** 2,
    **_ALIGNED,
    budget={"global_sectors": "rows * cols"},
    repair=True,
)
add(
    "interleave",
    inputs={"x": "n"},
    reference=lambda x: x * x,
    **tried_at("n", [5, 67, 1001, 4096], [1, 2, 3, range(1100, 4000), 16384]),
    sharing=by_result("n"),
    budget={"global_sectors": "n / 2", "threads": "n / 8"},
    repair=True,
)
add(
    "tile_transpose",
    inputs={"x": "rows, cols"},
    reference=lambda x: x.T,
    **_ALIGNED,
    threads="cols, rows",
    budget={"global_sectors": "0.3 * rows * cols"},
)
add(
    "pad_the_tile",
    inputs={"x": "n, n"},
    reference=lambda x: x + x.T,
    **tried_at("n", [3, 37, 64], [1, 2, range(38, 64), 128]),
    sharing=by_result("n * n"),
    budget={"bank_conflicts": 0, "global_sectors": "0.45 * n * n", "tile_reads": "n * n / 4"},
    repair=True,
)

add = lesson("05_workgroup_memory", EXERCISES, sharing=by_result("n"))
add(
    "rank_in_row",
    inputs={"x": lambda rng, rows, cols: rng.integers(-cols, cols, (rows, cols))},
    reference=lambda x: (x[:, None, :] < x[:, :, None]).sum(axis=2),
    **tried_at(
        "rows cols",
        [(2, 5), (3, 37), (5, 64)],
        [*TINY_MATRICES, (range(2, 5), range(38, 64)), (130, 64)],
    ),
    sharing=by_result("rows * cols", steps="cols / 2"),
    workgroups="rows",
    budget={"global_loads": "2 * rows * cols", "fetched_alone": 0.5},
)
add(
    "missing_barrier",
    inputs={"x": "n"},
    reference=lambda x: x + x.reshape(-1, 64)[:, ::-1].ravel(),
    **tried_at("n", [64, 192, 1024], [range(256, 1024, 64), LONG]),
    threads="n",
    budget={"global_loads": "n", "tile_reads": "n / 4"},
    repair=True,
)
add(
    "early_return",
    inputs={"x": "n"},
    reference=lambda x, n: x - x[np.arange(n) // 64 * 64],
    **LINES,
    threads="n",
    budget={"global_loads": "1.1 * n", "global_sectors": "0.4 * n"},
    repair=True,
)
add(
    "moving_average",
    inputs={"x": "n"},
    reference=lambda x: sliding_window_view(np.pad(x, 4), 9).mean(axis=1),
    **tried_at("n", [7, 67, 256, 1001], [1, 2, 3, range(300, 900), LONG + 3]),
    sharing=by_result("n", steps=5),
    threads="n",
    budget={"global_loads": "1.9 * n", "global_sectors": "0.7 * n"},
)
add(
    "diffuse",
    inputs={"x": "rows, cols"},
    reference=_diffuse,
    **tried_at(
        "rows cols steps",
        [(2, 5, 1), (2, 7, 0), (3, 37, 4), (5, 64, 7)],
        [
            (1, 1, 2),
            (3, 2, 1),
            (1, 3, 3),
            (range(2, 5), range(38, 64), range(2, 12)),
            (130, 64, 20),
        ],
    ),
    sharing=by_result("rows * cols", steps="3 * steps"),
    workgroups="rows",
    budget={
        "global_loads": "rows * cols",
        "global_stores": "rows * cols",
        "span": "400 + 200 * steps",
        "fetched_alone": 0.5,
    },
)
add(
    "blur",
    inputs={"x": "rows, cols"},
    reference=lambda x: sliding_window_view(np.pad(x, 2, "edge"), (5, 5)).mean(axis=(2, 3)),
    **tried_at(
        "rows cols",
        [(3, 4), (35, 19), (32, 64)],
        [*TINY_MATRICES, (range(17, 40), range(17, 40)), (96, 128)],
    ),
    sharing=by_result("rows * cols", steps=25),
    threads="cols, rows",
    budget={
        "global_loads": "4 * rows * cols",
        "global_sectors": "1.5 * rows * cols",
        "refetched": 0.5,
    },
)

add = lesson("06_reductions", EXERCISES, sharing=by_row(1.2))
add(
    "row_sum",
    inputs={"x": "rows, cols"},
    reference=lambda x: x.sum(axis=1),
    **ROWS,
    workgroups="rows",
    budget=_ONE_TREE,
    atol=1e-3,
)
add(
    "row_max",
    inputs={"x": _sinking_rows},
    reference=lambda x: x.max(axis=1),
    **ROWS,
    workgroups="rows",
    budget=_ONE_TREE,
    atol=0,
    repair=True,
)
add(
    "tidy_tree",
    inputs={"a": "rows, cols", "b": "rows, cols"},
    reference=lambda a, b: (a * b).sum(axis=1),
    **ROWS,
    workgroups="rows",
    budget={"bank_conflicts": 0, **_ONE_TREE, **coalesced(2)},
    atol=1e-3,
    repair=True,
)
add(
    "row_argmax",
    inputs={"x": _tied_peaks},
    reference=lambda x: x.argmax(axis=1),
    **tried_at(
        "rows cols",
        [(2, 5), (9, 67), (6, 301), (24, 128)],
        [*TINY_MATRICES, (range(3, 6), range(257, 512)), (9, LONG)],
    ),
    sharing=by_row(2),
    workgroups="rows",
    budget=_ONE_TREE | {"span": "4.5 * cols"},
)
add(
    "count_above",
    inputs={
        "x": lambda rng, n: rng.integers(-5, 6, n),
        "threshold": lambda rng: float(rng.integers(-3, 0)),
        "count": lambda: [0],
    },
    reference=lambda x, threshold: (x > threshold).sum(),
    **_COUNTED,
    sharing=by_result("n", steps=2),
    threads="n",
    budget={
        "global_stores": "n / 7",
        "stores_per_workgroup": 8,
        **_EACH_FETCHES_ITS_OWN,
        "handled_alone": 0.45,
        # In workgroups of 8, every thread could afford a global atomic.
        "lane_efficiency": 0.26,
    },
)
add(
    "histogram",
    inputs={"x": _brightnesses, "counts": lambda: np.zeros(16)},
    reference=lambda x: np.bincount(x // 16, minlength=16),
    **_COUNTED,
    sharing=by_result("n", steps=5),
    threads="n",
    budget={
        "global_stores": "0.6 * n",
        "stores_per_workgroup": 128,
        **_EACH_FETCHES_ITS_OWN,
        "handled_alone": 0.9,
        "lane_efficiency": 0.05,  # Thread 0 may clear the bins, and add them to the counts.
    },
)
add(
    "running_sum",
    inputs={"x": "rows, cols"},
    reference=lambda x: x.cumsum(axis=1),
    **tried_at(
        "rows cols",
        [(2, 5), (3, 67), (2, 301), (9, 512)],
        [*TINY_MATRICES, (range(2, 4), range(130, 300)), (2, 4352)],
    ),
    # A work-efficient scan has as long a span as a serial one, so `fan_in` tells them apart.
    sharing=by_row(20),
    workgroups="rows",
    budget={"global_loads": "1.1 * rows * cols", "fan_in": 0.7, **coalesced(2)},
    atol=1e-3,
)
