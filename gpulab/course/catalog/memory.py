"""Threads that work together: coalescing, workgroup memory and reductions."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gpulab.course.catalog.common import LINES, MATRICES, ROWS, lesson, sizes
from gpulab.course.exercise import Exercise
from gpulab.course.judging.problem import normal

EXERCISES: list[Exercise] = []

# A sector holds 8 floats. This leaves room for half-used ones, but not for one to each float.
_COALESCED_ROWS = {"global_sectors": "rows * cols / 3"}
_SHORT_ROWS = ((2, 5), (3, 37), (5, 64))


def _diffuse(x: np.ndarray, steps: int) -> np.ndarray:
    for _ in range(steps):
        x = 0.25 * np.roll(x, 1, axis=1) + 0.5 * x + 0.25 * np.roll(x, -1, axis=1)
    return x


def _tied_peaks(rng: np.random.Generator, rows: int, cols: int) -> np.ndarray:
    """Negative rows. The first peaks in its last column, and the others at several columns."""
    x = -2 - abs(normal(rng, rows, cols))
    x[0, -1] = -1
    for row in x[1:]:
        row[rng.integers(1, cols, 2 + cols // 40)] = -1
    return x


add = lesson("04_coalescing", EXERCISES)
add(
    "along_the_rows",
    inputs={"a": "rows, cols", "b": "rows, cols"},
    reference=lambda a, b: (a - b) ** 2,
    sizes=[*MATRICES, {"rows": 40, "cols": 64}],
    budget={"global_sectors": "rows * cols"},
    repair=True,
)
add(
    "interleave",
    inputs={"x": "n"},
    reference=lambda x: x * x,
    sizes=sizes("n", 5, 67, 1001, 4096),
    budget={"global_sectors": "n / 2", "threads": "n / 8"},
    repair=True,
)
add(
    "tile_transpose",
    inputs={"x": "rows, cols"},
    reference=lambda x: x.T,
    sizes=[*MATRICES, {"rows": 64, "cols": 96}],
    threads="cols, rows",
    budget={"global_sectors": "0.3 * rows * cols"},
)
add(
    "pad_the_tile",
    inputs={"x": "n, n"},
    reference=lambda x: x + x.T,
    sizes=sizes("n", 3, 37, 64),
    budget={"bank_conflicts": 0, "global_sectors": "0.45 * n * n"},
    repair=True,
)

add = lesson("05_workgroup_memory", EXERCISES)
add(
    "rank_in_row",
    inputs={"x": lambda rng, rows, cols: rng.integers(-cols, cols, (rows, cols))},
    reference=lambda x: (x[:, None, :] < x[:, :, None]).sum(axis=2),
    sizes=sizes("rows cols", *_SHORT_ROWS),
    workgroups="rows",
    budget={"global_loads": "2 * rows * cols"},
)
add(
    "missing_barrier",
    inputs={"x": "n"},
    reference=lambda x: x + x.reshape(-1, 64)[:, ::-1].ravel(),
    sizes=sizes("n", 64, 192, 448),
    threads="n",
    budget={"global_loads": "n"},
    repair=True,
)
add(
    "early_return",
    inputs={"x": "n"},
    reference=lambda x, n: x - x[np.arange(n) // 64 * 64],
    sizes=LINES,
    threads="n",
    budget={"global_loads": "1.5 * n"},
    repair=True,
)
add(
    "moving_average",
    inputs={"x": "n"},
    reference=lambda x: sliding_window_view(np.pad(x, 4), 9).mean(axis=1),
    sizes=sizes("n", 7, 67, 256, 1001),
    threads="n",
    budget={"global_loads": "1.9 * n"},
)
add(
    "diffuse",
    inputs={"x": "rows, cols"},
    reference=_diffuse,
    sizes=sizes("rows cols steps", (2, 5, 1), (2, 7, 0), (3, 37, 4), (5, 64, 7)),
    workgroups="rows",
    budget={"global_loads": "rows * cols", "global_stores": "rows * cols"},
)
add(
    "blur",
    inputs={"x": "rows, cols"},
    reference=lambda x: sliding_window_view(np.pad(x, 2, "edge"), (5, 5)).mean(axis=(2, 3)),
    sizes=sizes("rows cols", (3, 4), (35, 19), (32, 48)),
    threads="cols, rows",
    budget={"global_loads": "4 * rows * cols"},
)

add = lesson("06_reductions", EXERCISES)
add(
    "row_sum",
    inputs={"x": "rows, cols"},
    reference=lambda x: x.sum(axis=1),
    sizes=ROWS,
    workgroups="rows",
    budget=_COALESCED_ROWS,
    atol=1e-3,
)
add(
    "row_max",
    inputs={"x": lambda rng, rows, cols: normal(rng, rows, cols) - 6 * np.arange(rows)[:, None]},
    reference=lambda x: x.max(axis=1),
    sizes=ROWS,
    workgroups="rows",
    budget=_COALESCED_ROWS,
    repair=True,
)
add(
    "tidy_tree",
    inputs={"a": "rows, cols", "b": "rows, cols"},
    reference=lambda a, b: (a * b).sum(axis=1),
    sizes=ROWS,
    workgroups="rows",
    budget={"bank_conflicts": 0, "global_sectors": "2 * rows * cols / 3"},
    atol=1e-3,
    repair=True,
)
add(
    "row_argmax",
    inputs={"x": _tied_peaks},
    reference=lambda x: x.argmax(axis=1),
    sizes=sizes("rows cols", (2, 5), (9, 67), (6, 301), (9, 512)),
    workgroups="rows",
    budget=_COALESCED_ROWS,
)
add(
    "count_above",
    inputs={
        "x": lambda rng, n: rng.integers(-5, 6, n),
        "threshold": lambda rng: float(rng.integers(-3, 0)),
        "count": lambda: [0],
    },
    reference=lambda x, threshold: (x > threshold).sum(),
    sizes=sizes("n", 7, 67, 256, 2001),
    threads="n",
    budget={"global_stores": "n / 7", "global_sectors": "n / 2"},
)
add(
    "histogram",
    inputs={"x": lambda rng, n: rng.integers(0, 256, n), "counts": lambda: np.zeros(16)},
    reference=lambda x: np.bincount(x // 16, minlength=16),
    sizes=sizes("n", 7, 67, 256, 3001),
    threads="n",
    budget={"global_stores": "0.6 * n", "global_sectors": "n / 2"},
)
add(
    "running_sum",
    inputs={"x": "rows, cols"},
    reference=lambda x: x.cumsum(axis=1),
    sizes=sizes("rows cols", (2, 5), (3, 67), (2, 301), (3, 320)),
    workgroups="rows",
    budget={"global_loads": "1.1 * rows * cols", "global_sectors": "2 * rows * cols / 3"},
    atol=1e-3,
)
