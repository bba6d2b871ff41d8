"""Sorting, merging and selecting."""

import numpy as np

from gpulab.course.catalog.common import LINES, LONG, TINY_MATRICES, coalesced, lesson, tried_at
from gpulab.course.catalog.sharing import by_result
from gpulab.course.exercise import Exercise
from gpulab.course.judging.case import normal

EXERCISES: list[Exercise] = []

add = lesson("18_sorting", EXERCISES)

_LARGEST_KEY = 2**32 - 1
_LARGEST_FLOAT = float(np.finfo("f4").max)
_ON_PAPER = 12  # A row up to this long gets small keys, so that a student can redo it by hand.


def _log2(size: int) -> int:
    """The halvings that bring `size` down to 1."""
    return (size - 1).bit_length()


def _row_floats(rng: np.random.Generator, rows: int, cols: int) -> np.ndarray:
    """With ties, and with values beyond whatever a lazy answer pads its row with."""
    x = normal(rng, rows, cols)
    if cols > _ON_PAPER:
        x[0, rng.choice(cols, 3, replace=False)] = -3e38, 1e20, 3e38
    return x


def _awkward_floats(rng: np.random.Generator, n: int) -> np.ndarray:
    """Both zeros and signs, every magnitude, and pairs that differ only in their last bit."""
    if n <= _ON_PAPER:
        return np.resize([2.5, -1.0, 0.0, -3.0, -0.0], n)
    x = (rng.choice([-1, 1], n) * 10 ** rng.uniform(-37, 38, n)).astype("f4")
    x[1::2] = np.nextafter(x[:-1:2], np.float32(0))
    x[:6] = 0.0, -0.0, _LARGEST_FLOAT, -_LARGEST_FLOAT, x[-1], x[-2]
    return rng.permutation(x)


def _keys(rng: np.random.Generator, rows: int, cols: int) -> np.ndarray:
    return rng.integers(32 if cols <= _ON_PAPER else _LARGEST_KEY, size=(rows, cols))


def _keys_with_long_runs(rng: np.random.Generator, n: int, shift: int) -> np.ndarray:
    """Some whole blocks have only one digit, which overflows a counter that is too narrow."""
    x = _keys(rng, 1, n)[0]
    x[256:512] &= ~(3 << shift)
    x[768:1024] |= 3 << shift
    return x


def _sorted_keys(rng: np.random.Generator, rows: int, length: int) -> np.ndarray:
    """Rows with many ties. The second runs from the least key to the largest, in long runs."""
    x = rng.integers(max(6, length // 2), size=(rows, length))
    if length > _ON_PAPER:
        x[1:2] = rng.choice([0, 1, 2**31, _LARGEST_KEY - 1, _LARGEST_KEY], length)
        x[2:3] = _keys(rng, 1, length)
    return np.sort(x)


def _crowded_keys(rng: np.random.Generator, rows: int, cols: int) -> np.ndarray:
    """Of every three rows, one is spread out, one has only a few values, and one is in clumps."""
    x = _keys(rng, rows, cols)
    x[1::3] %= 4
    if cols > _ON_PAPER:
        x[2::3] &= 0x80101013
        x[2::3] |= 0x7FEFEFEC
    return x


def _by_digit(x: np.ndarray, digits: np.ndarray) -> np.ndarray:
    return np.take_along_axis(x, np.argsort(digits, kind="stable"), -1)


def _merged(a: np.ndarray, b: np.ndarray) -> dict[str, np.ndarray]:
    both = np.hstack([a, b])
    return {"y": np.sort(both), "origin": np.argsort(both, kind="stable")}


def _float_keys(x: np.ndarray) -> np.ndarray:
    return 2**31 + np.sign(x) * np.abs(x).astype("f4").view("u4")


def _keeps_the_order(x: np.ndarray, y: np.ndarray) -> str | None:
    order = np.argsort(x, kind="stable")
    floats, keys = x[order].astype("f4"), y[order]
    wrong = np.flatnonzero(np.sign(np.diff(x[order])) != np.sign(np.diff(keys)))
    if not wrong.size:
        return None
    (low, high), (low_key, high_key) = (each[wrong[0] : wrong[0] + 2] for each in (floats, keys))
    relation = "is less than" if low < high else "equals"
    return f"{low!s} {relation} {high!s}, but their keys are {low_key:#010x} and {high_key:#010x}."


def _are_the_largest(x: np.ndarray, y: np.ndarray, cols: int) -> str | None:
    for row, (keys, chosen) in enumerate(zip(x, y, strict=True)):
        if chosen.max() >= cols:
            return (
                f"Row {row} of `y` has a place that is unwritten, or that holds no column. Each"
                f" place needs the column of a key, from 0 to {cols - 1}, and not the key itself."
            )
        columns, times = np.unique(chosen, return_counts=True)
        if times.max() > 1:
            return f"Row {row} of `y` has column {columns[times.argmax()]} more than once."
        least, left_out = keys[chosen].min(), np.delete(keys, chosen).max(initial=0)
        if least < left_out:
            return f"Row {row} of `y` takes the key {least}, and leaves out {left_out}."
    return None


def _network_steps(cols: int) -> int:
    return _log2(cols) * (_log2(cols) + 1) // 2


_TOGETHER = {"lane_efficiency": 0.2, "local_bytes": 1024}
_BY_ROW = _TOGETHER | {"busy_workgroups": "min(2, rows)"}

add(
    "bitonic_row",
    inputs={"x": _row_floats},
    reference=lambda x: np.sort(x),
    rtol=0,
    atol=0,
    workgroups="rows",
    **tried_at(
        "rows cols",
        [(2, 5), (3, 16), (2, 67), (2, 500)],
        [*TINY_MATRICES, (2, range(70, 128)), (3, 1024)],
    ),
    sharing=_BY_ROW
    | {
        "span": lambda cols: _network_steps(cols) * cols,
        # Room to pad every row to 1,024, but not to count ranks, even four at a time.
        "instructions": lambda rows, cols: 1.6 * rows * cols * _network_steps(cols),
    },
    budget={
        "global_loads": "1.1 * rows * cols",
        "shared_loads": lambda rows, cols: 3 * rows * cols * _network_steps(cols),
    },
)
add(
    "stable_split",
    inputs={"x": _keys, "bit": lambda cols: 0 if cols <= _ON_PAPER else cols % 32},
    reference=lambda x, bit: _by_digit(x, x >> bit & 1),
    workgroups="rows",
    **tried_at(
        "rows cols",
        [(2, 6), (3, 67), (2, 287), (3, 512)],
        [*TINY_MATRICES, (2, range(129, 400)), (2, 4500)],
    ),
    sharing=_BY_ROW | {"span": "500 + 5 * cols", "instructions": "rows * (2000 + 8 * cols)"},
    budget={"global_loads": "2.3 * rows * cols", **coalesced(2)},
)
add(
    "radix_pass",
    repair=True,
    inputs={"shift": lambda n: 0 if n <= _ON_PAPER else n % 31, "x": _keys_with_long_runs},
    reference=lambda x, shift: _by_digit(x, x >> shift & 3),
    scratch={"table": "4 * ceil(n / 256)"},
    workgroups={"count": "ceil(n / 256)", "scan": "1", "scatter": "ceil(n / 256)"},
    **tried_at("n", [9, 67, 1053], [1, 2, 3, range(300, 900), LONG + 3]),
    sharing=_TOGETHER | {"span": 1200, "instructions": "2000 + 25 * n", "busy_workgroups": 2},
    budget={"global_loads": "8 * n", "shared_loads": "4000 + 80 * n"},
)
add(
    "sortable_keys",
    repair=True,
    inputs={"x": _awkward_floats},
    reference=_float_keys,
    validate=_keeps_the_order,
    threads="n",
    **LINES,
    sharing=by_result("n"),
    budget={"global_loads": "n"},
)

_TWO_SORTED = {
    "a": lambda rng, rows, m: _sorted_keys(rng, rows, m),
    "b": lambda rng, rows, n: _sorted_keys(rng, rows, n),
}
_MERGES = tried_at(
    "rows m n",
    [(1, 5, 4), (2, 3, 70), (3, 67, 2), (3, 64, 64), (3, 700, 501)],
    [(1, 1, 1), (3, 1, 2), (3, range(100, 300), range(100, 300)), (2, 4200, 4301)],
)

add(
    "merge_by_ranks",
    inputs=_TWO_SORTED,
    reference=_merged,
    threads="m + n, rows",
    **_MERGES,
    sharing=by_result("rows * (m + n)", steps=14),
    budget={"global_loads": lambda rows, m, n: rows * (m + n) * (3 * _log2(m + n) + 4)},
)
add(
    "merge_path",
    inputs=_TWO_SORTED,
    reference=lambda a, b: _merged(a, b)["y"],
    threads="ceil((m + n) / 8), rows",
    **_MERGES,
    sharing=by_result("rows * (m + n)", steps=8),
    budget={"global_loads": "6 * rows * (m + n)"},
)
add(
    "radix_select",
    inputs={"x": _crowded_keys},
    reference=lambda x, k: np.argsort(-x, kind="stable")[:, :k],
    validate=_are_the_largest,
    workgroups="rows",
    **tried_at(
        "rows cols k",
        [(2, 6, 3), (3, 1000, 300)],
        [(1, 1, 1), (3, 2, 2), (3, range(257, 400), range(2, 100)), (3, 4500, 2000)],
    ),
    sharing=_BY_ROW | {"span": "8000 + 4 * cols", "instructions": "rows * (40000 + 10 * cols)"},
    budget={"global_loads": "10 * rows * cols", **coalesced(10)},
)
