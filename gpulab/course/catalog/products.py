"""Sums of products: the matmul ladder, convolution and pooling."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gpulab.course.catalog.common import lesson, sizes
from gpulab.course.exercise import Exercise
from gpulab.course.judging.problem import normal

EXERCISES: list[Exercise] = []

_MATMUL = {
    "inputs": {"a": "m, k", "b": "k, n"},
    "reference": lambda a, b: a @ b,
    "sizes": sizes("m n k", (2, 3, 4), (35, 11, 21), (9, 37, 35), (32, 64, 32)),
}


def _windows(x: np.ndarray, size: int) -> np.ndarray:
    """Each square of the last two axes, by its top left corner."""
    return sliding_window_view(x, (size, size), axis=(-2, -1))


def _max_pool(x: np.ndarray, size: int, stride: int, padding: int) -> np.ndarray:
    padded = np.pad(x, padding, constant_values=-np.inf)
    return _windows(padded, size)[::stride, ::stride].max(axis=(2, 3))


def _conv_layer(x: np.ndarray, w: np.ndarray, size: int) -> np.ndarray:
    padded = np.pad(x, [(0, 0), (size // 2,) * 2, (size // 2,) * 2])
    return np.einsum("crsij,fcij->frs", _windows(padded, size), w)


def _unfold(x: np.ndarray, size: int, out_rows: int, out_cols: int) -> np.ndarray:
    return _windows(x, size).transpose(0, 3, 4, 1, 2).reshape(-1, out_rows * out_cols)


def _avg_pool_backward(dy: np.ndarray, rows: int, cols: int, size: int, stride: int) -> np.ndarray:
    dx = np.zeros((rows, cols))
    for (r, c), gradient in np.ndenumerate(dy):
        dx[r * stride : r * stride + size, c * stride : c * stride + size] += gradient / size**2
    return dx


add = lesson("07_tiled_matmul", EXERCISES, **_MATMUL, threads="n, m")
add("matmul_naive")
add("matmul_coalesced", budget={"global_sectors": "m * n * k / 3"}, repair=True)
add("matmul_ragged", budget={"global_loads": "m * n * k / 2"}, repair=True)
add(
    "matmul_tiled",
    inputs={"a": "m, k", "b": "n, k"},
    reference=lambda a, b: a @ b.T,
    budget={"global_loads": "m * n * k / 4", "global_sectors": "m * n * k / 27"},
)

add = lesson("08_fast_matmul", EXERCISES, **_MATMUL)
add("matmul_strip", budget={"shared_loads": "1.5 * m * n * k", "global_loads": "m * n * k / 4"})
add(
    "matmul_registers",
    sizes=sizes("m n k", (2, 3, 4), (35, 11, 21), (9, 37, 19), (32, 64, 16)),
    budget={"shared_loads": "0.75 * m * n * k", "global_loads": "m * n * k / 8"},
)
add(
    "matmul_double_buffer",
    sizes=sizes("m n k", (2, 3, 4), (35, 11, 21), (9, 21, 35), (16, 32, 64)),
    budget={"barriers": "m * n / 256 * (k / 16 + 1)", "global_loads": "m * n * k / 4"},
    repair=True,
)

add = lesson("09_convolution", EXERCISES)
add(
    "dilated_conv",
    inputs={"x": "n", "w": "taps"},
    reference=lambda x, w, taps, stride, dilation: (
        sliding_window_view(x, (taps - 1) * dilation + 1)[::stride, ::dilation] @ w
    ),
    sizes=sizes(
        "n taps stride dilation out_n", (5, 2, 1, 1, 4), (9, 2, 2, 3, 3), (410, 5, 3, 2, 134)
    ),
    threads="out_n",
)
add(
    "max_pool",
    inputs={"x": lambda rng, rows, cols: normal(rng, rows, cols) - 2},
    reference=_max_pool,
    sizes=sizes(
        "rows cols size stride padding out_rows out_cols",
        (2, 4, 2, 2, 0, 1, 2),
        (4, 5, 3, 2, 1, 2, 3),
        (19, 11, 2, 1, 1, 20, 12),
        (21, 38, 5, 3, 2, 7, 13),
    ),
    threads="out_cols, out_rows",
)
add(
    "conv_layer",
    inputs={"x": "channels, rows, cols", "w": "filters, channels, size, size"},
    reference=_conv_layer,
    sizes=sizes(
        "channels filters rows cols size", (1, 1, 2, 4, 3), (2, 3, 11, 6, 5), (3, 2, 9, 19, 3)
    ),
    threads="cols, rows, filters",
)
add(
    "unfold_patches",
    inputs={"x": "channels, rows, cols"},
    reference=_unfold,
    sizes=sizes(
        "channels rows cols size out_rows out_cols",
        (1, 3, 4, 2, 2, 3),
        (2, 7, 4, 2, 6, 3),
        (3, 9, 13, 3, 7, 11),
    ),
    threads="out_rows * out_cols, channels * size * size",
)
add(
    "avg_pool_backward",
    inputs={"dy": "out_rows, out_cols"},
    reference=_avg_pool_backward,
    sizes=sizes(
        "rows cols size stride out_rows out_cols",
        (3, 4, 2, 1, 2, 3),
        (9, 6, 2, 3, 3, 2),
        (12, 19, 3, 2, 5, 9),
    ),
    threads="cols, rows",
)
