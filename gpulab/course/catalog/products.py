"""Sums of products: the matmul ladder, convolution and pooling."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gpulab.course.catalog.common import LONG, VERY_LOW, lesson, tried_at
from gpulab.course.catalog.sharing import by_result
from gpulab.course.exercise import Exercise
from gpulab.course.judging.case import normal

EXERCISES: list[Exercise] = []

# Registers alone can save as many loads as tiles do, but then the threads fetch the same values.
_TILED = {"tile_reads": "m * n * k / 16", "refetched": 0.5, "instructions": "4 * m * n * k"}
_MATMUL = {
    "inputs": {"a": "m, k", "b": "k, n"},
    "reference": lambda a, b: a @ b,
    "sharing": by_result("m * n", steps="k"),
}


def _matmul_sizes(*large: tuple[int, int, int]) -> dict[str, Any]:
    """The first of the `large` sizes has the budget. Tiles of any size up to 64 fit them all."""
    tiny = [(1, 1, 1), (3, 1, 2), (1, 2, 3)]
    seeded = (range(17, 40), range(17, 40), range(9, 20))
    return tried_at(
        "m n k", [(2, 3, 4), (35, 11, 21), (9, 37, 35), large[0]], [*tiny, seeded, *large[1:]]
    )


def _dark_image(rng: np.random.Generator, rows: int, cols: int) -> np.ndarray:
    """Mostly below 0, and from row 8 on, far below."""
    x = normal(rng, rows, cols) - 2
    x[8:] *= -VERY_LOW / 10
    return x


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


# At the longest k, not even the 8 rows and 8 columns of one tile fit in workgroup memory.
add = lesson(
    "07_tiled_matmul",
    EXERCISES,
    **_MATMUL,
    **_matmul_sizes((64, 64, 32), (128, 128, 32), (64, 64, 288)),
    threads="n, m",
)
add("matmul_naive")
add("matmul_coalesced", budget={"global_sectors": "m * n * k / 3"}, repair=True)
add("matmul_ragged", budget={"global_loads": "m * n * k / 2", **_TILED}, repair=True)
add(
    "matmul_tiled",
    inputs={"a": "m, k", "b": "n, k"},
    reference=lambda a, b: a @ b.T,
    budget={"global_loads": "m * n * k / 4", "global_sectors": "m * n * k / 27", **_TILED},
)

add = lesson(
    "08_fast_matmul",
    EXERCISES,
    **_MATMUL,
    **_matmul_sizes((64, 64, 32), (128, 128, 32), (64, 64, 160)),
)
add(
    "matmul_strip",
    starter_was={"sums = array<f32, 4>()": "sums = vec4f(0.0)"},
    budget={"shared_loads": "1.5 * m * n * k", "global_loads": "m * n * k / 4", **_TILED},
)
add(
    "matmul_registers",
    **_matmul_sizes((64, 64, 32), (128, 128, 32), (64, 64, 96)),
    budget={
        "shared_loads": "0.75 * m * n * k",
        "global_loads": "m * n * k / 8",
        "span": "1000 * k",
        **_TILED,
    },
)
add(
    "matmul_double_buffer",
    **_matmul_sizes((32, 32, 288), (96, 96, 64)),
    # Deeper tiles would also pass fewer barriers, but half of them would still be spare.
    budget={"spare_barriers": 1, "global_loads": "m * n * k / 4", **_TILED},
    repair=True,
)

add = lesson("09_convolution", EXERCISES)
add(
    "dilated_conv",
    inputs={"x": "n", "w": "taps"},
    reference=lambda x, w, taps, stride, dilation: (
        sliding_window_view(x, (taps - 1) * dilation + 1)[::stride, ::dilation] @ w
    ),
    **tried_at(
        "n taps stride dilation",
        [(5, 2, 1, 1), (9, 2, 2, 3), (410, 5, 3, 2), (1545, 5, 3, 2)],
        [
            (1, 1, 1, 1),
            (2, 1, 2, 3),
            (3, 2, 1, 1),
            (range(200, 600), range(2, 9), range(1, 4), range(1, 4)),
            (2 * LONG, 17, 2, 3),
        ],
        out_n="(n - (taps - 1) * dilation - 1) // stride + 1",
    ),
    sharing=by_result("out_n", steps="taps"),
    threads="out_n",
)
add(
    "max_pool",
    inputs={"x": _dark_image},
    reference=_max_pool,
    **tried_at(
        "rows cols size stride padding",
        [
            (2, 4, 2, 2, 0),
            (4, 5, 3, 2, 1),
            (19, 11, 2, 1, 1),
            (21, 38, 5, 3, 2),
            (32, 64, 3, 2, 1),
        ],
        [
            (1, 1, 1, 1, 0),
            (1, 2, 3, 1, 1),
            (3, 3, 2, 2, 1),
            (range(9, 25), range(9, 25), range(2, 5), range(1, 4), 1),
            (60, 150, 3, 1, 1),
        ],
        out_rows="(rows + 2 * padding - size) // stride + 1",
        out_cols="(cols + 2 * padding - size) // stride + 1",
    ),
    sharing=by_result("out_rows * out_cols", steps="1.5 * size * size"),
    atol=0,
    threads="out_cols, out_rows",
)
add(
    "conv_layer",
    inputs={"x": "channels, rows, cols", "w": "filters, channels, size, size"},
    reference=_conv_layer,
    **tried_at(
        "channels filters rows cols size",
        [(1, 1, 2, 4, 3), (2, 3, 11, 6, 5), (3, 2, 9, 19, 3), (3, 4, 16, 16, 3)],
        [
            (3, 2, 1, 1, 1),
            (1, 1, 3, 2, 7),
            (range(1, 4), range(1, 4), range(5, 13), range(5, 13), 3),
            (2, 2, 64, 80, 3),
        ],
    ),
    sharing=by_result("filters * rows * cols", steps="2 * channels * size * size"),
    threads="cols, rows, filters",
)
add(
    "unfold_patches",
    inputs={"x": "channels, rows, cols"},
    reference=_unfold,
    **tried_at(
        "channels rows cols size",
        [(1, 3, 4, 2), (2, 7, 4, 2), (3, 9, 13, 3)],
        [
            (1, 1, 1, 1),
            (2, 3, 3, 3),
            (3, 1, 2, 1),
            (2, range(5, 10), range(5, 10), range(2, 5)),
            (2, 35, 35, 2),
        ],
        out_rows="rows - size + 1",
        out_cols="cols - size + 1",
    ),
    sharing=by_result("out_rows * out_cols * channels * size * size", steps=2),
    threads="out_rows * out_cols, channels * size * size",
)
add(
    "avg_pool_backward",
    inputs={"dy": "out_rows, out_cols"},
    reference=_avg_pool_backward,
    **tried_at(
        "rows cols size stride",
        [(3, 4, 2, 1), (9, 6, 2, 3), (12, 19, 3, 2), (32, 32, 3, 2)],
        [
            (1, 1, 1, 1),
            (2, 3, 2, 2),
            (3, 1, 1, 2),
            (range(9, 22), range(9, 22), range(2, 6), range(1, 4)),
            (72, 128, 4, 1),
        ],
        out_rows="(rows - size) // stride + 1",
        out_cols="(cols - size) // stride + 1",
    ),
    sharing=by_result("rows * cols", steps="size * size"),
    threads="cols, rows",
)
