"""Scans and compaction."""

from typing import Any

import numpy as np

from gpulab.course.catalog.common import (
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


def _mixed_scales(rng: np.random.Generator, rows: int, cols: int) -> np.ndarray:
    """Every sixth row is huge, so that adding in fixed point is no way to save flops."""
    x = normal(rng, rows, cols)
    x[5::6] = 1e12 * (1 + np.abs(x[5::6]))
    return x


def _climbing_rows(rng: np.random.Generator, rows: int, cols: int) -> np.ndarray:
    """Rows that set new records all along, far below zero, but for some that peak early."""
    x = normal(rng, rows, cols) + np.arange(cols) // 8 - 40
    x[1::4, :cols:100] += 50
    x[2::4] = VERY_LOW * (1 + rng.random(x[2::4].shape))
    return x


def _brackets(rng: np.random.Generator, n: int) -> np.ndarray:
    """More open than close, so that no block can guess its start."""
    return rng.choice([*b"((())a+"], n)


def _runs(rng: np.random.Generator, n: int) -> np.ndarray:
    """Short runs of a few values, and one that covers whole blocks. The first is of zeros."""
    x = rng.integers(-2, 3, n)[np.cumsum(rng.random(n) < 0.6) - 1]
    x[n // 2 : n // 2 + n // 4] = 7
    x[0] = 0
    return x


def _without_repeats(x: np.ndarray, y: np.ndarray) -> dict[str, Any]:
    kept = x[np.append(True, x[1:] != x[:-1])]
    return {"y": np.append(kept, y[kept.size :]), "count": kept.size}


def _indices_above(x: np.ndarray, threshold: float) -> dict[str, Any]:
    found = np.flatnonzero(x > threshold)
    return {"found": np.pad(found, (0, x.size - found.size)), "count": found.size}


def _lists_them_all(x: np.ndarray, threshold: float, found: np.ndarray, count: np.ndarray) -> str:
    wanted = np.flatnonzero(x > threshold)
    if count[0] != wanted.size:
        return f"`count[0]` is {count[0]}, but {wanted.size} elements are above the threshold."
    if (missing := np.setdiff1d(wanted, found[: wanted.size])).size:
        return f"Index {missing[0]} is not among the first {wanted.size} of `found`."
    return ""


def _heads(rng: np.random.Generator, rows: int, cols: int) -> np.ndarray:
    """Rows of short segments take turns with rows whose segments are longer than a workgroup."""
    heads = rng.random((rows, cols)) < np.resize([0.2, 0.002], (rows, 1))
    heads[0, :5] = [0, 0, 1, 0, 0][:cols]
    return heads


def _segmented_sums(x: np.ndarray, heads: np.ndarray) -> np.ndarray:
    sums = x.cumsum(axis=1)
    return sums - np.maximum.accumulate((sums - x) * heads, axis=1)


def _gains(rng: np.random.Generator, rows: int, cols: int) -> np.ndarray:
    """Near 1 or -1, so that a step is felt far along its row. Every other row has zeros too."""
    a = rng.choice([-1, 0.99, 1, 1.01], (rows, cols))
    a[::2] *= rng.choice([0, 0.5, 1, 1, 1, 1], a[::2].shape)
    return a


def _recurrence(a: np.ndarray, b: np.ndarray, initial: float) -> np.ndarray:
    h = np.empty_like(b)
    for col in range(b.shape[1]):
        h[:, col] = a[:, col] * (h[:, col - 1] if col else initial) + b[:, col]
    return h


def _rows_within(longest: int, rows: int) -> dict[str, Any]:
    """Sizes for a row that fits in a workgroup. The budget is counted on full ones."""
    return tried_at(
        "rows cols",
        [(2, 5), (3, 67), (4, longest - 3), (rows, longest)],
        [*TINY_MATRICES, (range(3, 5), range(longest // 2, longest)), (4 * rows + 1, longest)],
    )


def _across_blocks(*longest: int) -> dict[str, Any]:
    """The sizes and the three launches of a scan across the device."""
    return {
        **tried_at("n", [6, 257, 2048], [1, 2, 3, range(700, 1500), *longest]),
        "scratch": {"totals": "ceil(n / 16)"},
        "threads": {"add_up": "n", "finish": "n"},
        "workgroups": {"carry": "1"},
        # One thread that goes through the blocks' totals misses the limit on repeats.
        "sharing": by_result("n", steps=16)
        | {"span": "max(2000, n / 33)", "repeats": "100 + n / 800"},
    }


# In a scan by a tree, a thread hears from twice as many others as in a sum.
_SCANNED_TOGETHER = {"fan_in": 0.7}
_LONG_ROWS = tried_at(
    "rows cols",
    [(2, 5), (3, 67), (2, 301), (6, 512)],
    [*TINY_MATRICES, (range(2, 4), range(130, 300)), (2, 4352)],
)

add = lesson("17_scan", EXERCISES)
add(
    "lean_scan",
    inputs={"x": _mixed_scales},
    reference=lambda x: x.cumsum(axis=1),
    **_rows_within(256, rows=6),
    sharing=by_row(1.8) | _SCANNED_TOGETHER,
    workgroups="rows",
    budget={"flops": "4 * rows * cols"},
    atol=1e-3,
    repair=True,
)
add(
    "running_peak",
    inputs={"x": _climbing_rows},
    reference=lambda x: np.maximum.accumulate(x, axis=1),
    **_rows_within(256, rows=6),
    sharing=by_row(1.5) | {"repeats": 24},  # Too few for a shuffle from every lane in turn.
    workgroups="rows",
    budget={
        "global_loads": "1.1 * rows * cols",
        **coalesced(2),
        "shared_stores": "rows * cols / 8",
        "barriers_per_workgroup": 2,
    },
    atol=0,
    needs=["subgroup"],
)
add(
    "bracket_depth",
    inputs={"text": _brackets},
    reference=lambda text: np.cumsum((text == ord("(")) * 1 - (text == ord(")"))),
    **_across_blocks(131_400),  # 514 blocks of 256, so `carry` hands on a total twice.
    # Each thread of `finish` loads its block's start too.
    budget={"global_loads": "3.2 * n", "global_stores": "1.2 * n"},
)
add(
    "staged_scan",
    inputs={"x": lambda rng, rows, cols: rng.integers(10, size=(rows, cols))},
    reference=lambda x: x.cumsum(axis=1) - x,
    **_rows_within(1024, rows=4),
    sharing=by_row(1.5) | {"fan_in": 1},  # A thread may scan what all the others fetched.
    workgroups="rows",
    budget={
        "global_sectors": "0.4 * rows * cols",  # Room to load a row twice.
        "bank_conflicts": "rows * cols / 12",
        "barriers_per_workgroup": 12,
    },
    repair=True,
)
add(
    "drop_repeats",
    inputs={"x": _runs, "y": lambda n: np.full(n, -9), "count": lambda: [0]},
    reference=_without_repeats,
    **_across_blocks(8259),
    budget={
        "global_loads": "7 * n",
        "global_stores": lambda x, n: np.count_nonzero(np.diff(x)) + n / 5,
    },
)
add(
    "subgroup_append",
    inputs={
        "x": lambda rng, n: rng.integers(-5, 6, n),
        "threshold": lambda rng: float(rng.integers(-3, 0)),
        "count": lambda: [0],
    },
    reference=_indices_above,
    validate=_lists_them_all,
    **tried_at("n", [5, 67, 256, 1001], [1, 2, 3, range(300, 900), 8259]),
    sharing=by_result("n") | {"lane_efficiency": 0.3},
    threads="n",
    budget={
        "global_stores": lambda x, threshold, n: np.count_nonzero(x > threshold) + n / 24,
        "global_sectors": "0.45 * n",
        "barriers": 0,
    },
    repair=True,
    needs=["subgroup"],
)

add = lesson(
    "17_scan", EXERCISES, **_LONG_ROWS, sharing=by_row(20) | _SCANNED_TOGETHER, workgroups="rows"
)
_TWO_INPUTS_ONCE = {"global_loads": "2.1 * rows * cols", **coalesced(3)}
add(
    "segmented_sum",
    inputs={"x": lambda rng, rows, cols: rng.integers(1, 10, (rows, cols)), "heads": _heads},
    reference=_segmented_sums,
    budget=_TWO_INPUTS_ONCE,
    repair=True,
)
add(
    "linear_recurrence",
    inputs={"a": _gains, "b": "rows, cols", "initial": lambda rng: float(rng.integers(2, 6))},
    reference=_recurrence,
    budget=_TWO_INPUTS_ONCE,
    atol=5e-3,
)
