"""Reading CUDA."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gpulab.course.catalog.common import MATRICES, ROWS, lesson
from gpulab.course.catalog.sharing import by_result, by_row
from gpulab.course.exercise import Exercise

EXERCISES: list[Exercise] = []


def _leaky_sums(x: np.ndarray, leak: float) -> np.ndarray:
    sums = sliding_window_view(np.pad(x, [(0, 0), (2, 0)]), 3, axis=1).sum(axis=2)
    return np.where(sums > 0, sums, leak * sums)


add = lesson("15_ports", EXERCISES)
add(
    "port_from_cuda",
    inputs={"x": "rows, cols", "leak": lambda rng: rng.integers(1, 6) / 10},
    reference=_leaky_sums,
    **MATRICES,
    threads="cols, rows",
    sharing=by_result("rows * cols", steps=3),
)
add(
    "fault_in_cuda",
    inputs={"x": "rows, cols"},
    reference=lambda x: (x * x).sum(axis=1),
    **ROWS,
    workgroups="rows",
    sharing=by_row(1),
)
