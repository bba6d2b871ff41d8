"""A thread for each element: grids, indices, layouts, and the first budgets."""

import numpy as np

from gpulab.course.catalog.common import LINES, LONG, MATRICES, lesson, tried_at
from gpulab.course.catalog.sharing import by_result
from gpulab.course.exercise import Exercise

EXERCISES: list[Exercise] = []

add = lesson("00_welcome", EXERCISES, sharing=by_result("n"))
add(
    "to_celsius",
    inputs={"x": lambda rng, n: rng.integers(-40, 120, n)},
    reference=lambda x: (x - 32) * 5 / 9,
    **LINES,
    threads="n",
)

add = lesson("01_threads", EXERCISES, sharing=by_result("n"))
add(
    "crossfade",
    inputs={"a": "n", "b": "n", "t": lambda rng: rng.integers(1, 5) / 10},
    reference=lambda a, b, t: (1 - t) * a + t * b,
    **LINES,
    threads="n",
    repair=True,
)
add(
    "ramp",
    inputs={"start": "", "stop": lambda rng, start: start + rng.integers(2, 9)},
    reference=lambda start, stop, n: np.linspace(start, stop, n),
    **tried_at("n", [5, 67, 256, 1001], [2, 3, range(300, 900), LONG + 3]),
    threads="n",
)
add(
    "differences",
    inputs={"x": "n"},
    reference=lambda x: np.diff(x, prepend=0),
    **LINES,
    threads="n",
)
add(
    "mirror",
    inputs={"x": "rows, cols"},
    reference=lambda x: x[:, ::-1],
    **MATRICES,
    sharing=by_result("rows * cols"),
    threads="cols, rows",
)
add(
    "gain_and_offset",
    inputs={"x": "rows, cols", "gain": "rows", "offset": "cols"},
    reference=lambda x, gain, offset: x * gain[:, None] + offset,
    **MATRICES,
    sharing=by_result("rows * cols"),
    threads="cols, rows",
)
add(
    "to_planes",
    inputs={"x": "rows, cols, channels"},
    reference=lambda x: x.transpose(2, 0, 1),
    **tried_at(
        "rows cols channels",
        [(2, 4, 3), (11, 5, 2), (9, 21, 5), (16, 32, 4)],
        [(1, 1, 1), (3, 1, 2), (1, 2, 3), (range(5, 15), range(9, 20), range(2, 7)), (48, 64, 3)],
    ),
    sharing=by_result("rows * cols * channels"),
    threads="cols, rows, channels",
)
add(
    "grid_stride",
    inputs={"x": "n", "limit": lambda rng: rng.integers(3, 9) / 10},
    reference=lambda x, limit: np.clip(x, -limit, limit),
    **tried_at("n", [5, 67, 200, 3001], [1, 2, 3, range(300, 900), LONG + 3]),
    workgroups="min(3, ceil(n / 100))",
    budget={"threads": 768, "span": "1120 + n / 8"},
)

add = lesson("02_tensors", EXERCISES)
add(
    "copy_view",
    inputs={"x": "start + rows * row_step + cols * col_step"},
    reference=lambda x, start, rows, cols, row_step, col_step: x[
        start + row_step * np.arange(rows)[:, None] + col_step * np.arange(cols)
    ],
    **tried_at(
        "rows cols start row_step col_step",
        [
            (2, 2, 1, 3, 1),
            (4, 3, 0, 1, 4),
            (5, 19, 2, 0, 1),
            (21, 13, 7, 40, 3),
            (32, 48, 5, 50, 1),
        ],
        [
            (1, 1, 2, 1, 1),
            (3, 2, 1, 2, 0),
            (range(9, 20), range(9, 20), range(9), range(30), range(1, 5)),
            (32, 272, 3, 1, 32),
            (272, 32, 1, 33, 1),
        ],
    ),
    sharing=by_result("rows * cols"),
    threads="cols, rows",
)
add(
    "gather_rows",
    inputs={"table": "entries, cols", "ids": lambda rng, entries, n: rng.integers(0, entries, n)},
    reference=lambda table, ids: table[ids],
    **tried_at(
        "n entries cols",
        [(3, 4, 2), (21, 6, 5), (11, 40, 35), (32, 20, 48)],
        [
            (1, 1, 1),
            (2, 3, 1),
            (1, 2, 3),
            (range(9, 30), range(5, 20), range(17, 40)),
            (32, 40, 272),
            (272, 300, 32),
        ],
    ),
    sharing=by_result("n * cols"),
    threads="cols, n",
)
add(
    "reverse_in_place",
    inputs={"x": "n"},
    reference=lambda x: x[::-1],
    **tried_at("n", [5, 6, 67, 1002], [1, 2, 3, range(300, 900), 2 * LONG + 3]),
    sharing=by_result("n"),
    threads="n",
    repair=True,
)

add = lesson("03_roofline", EXERCISES, sharing=by_result("n"))
add(
    "one_trip",
    inputs={"x": "n", "gate": "n"},
    reference=lambda x, gate: np.maximum(x * gate + x, 0) ** 2 - gate,
    **LINES,
    threads="n",
    budget={"global_loads": "2 * n", "global_stores": "n"},
    repair=True,
)
add(
    "horner",
    inputs={"x": lambda rng, n: rng.uniform(-1.1, 1.1, n).round(2), "c": "terms"},
    reference=lambda x, c: np.polyval(c, x),
    **tried_at(
        "n terms",
        [(4, 3), (67, 1), (130, 6), (601, 9)],
        [(1, 2), (2, 1), (3, 3), (range(200, 500), range(2, 9)), (LONG + 3, 20)],
    ),
    sharing=by_result("n", steps="0.6 * terms"),
    threads="n",
    budget={"global_loads": "n * (terms + 1)", "global_stores": "n"},
)
add(
    "four_at_once",
    inputs={"x": "n", "y": "n", "a": ""},
    reference=lambda x, y, a: a * x + y,
    **tried_at("n", [8, 68, 1028, 4100], [4, 12, range(300, 900, 4), 4 * LONG + 4]),
    sharing=by_result("n / 4", steps=2),
    budget={"threads": "n / 4 + 256", "global_accesses": "n"},
)
