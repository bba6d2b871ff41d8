"""Narrow floats and quantised weights."""

from typing import Any

import numpy as np

from gpulab.course.catalog.common import LINES, LONG, ROWS, coalesced, lesson, tried_at
from gpulab.course.catalog.sharing import by_result, by_row
from gpulab.course.exercise import Exercise
from gpulab.course.judging.case import normal

EXERCISES: list[Exercise] = []

_LARGEST_HALF = 65504
_GROUP = 32

# The rows that first meet the budget give each of 64 threads a word or more.
_GROUPED_ROWS = tried_at(
    "rows cols",
    [(2, 32), (3, 96), (2, 1056), (12, 512)],
    [(1, 32), (1, 64), (range(3, 6), range(128, 512, 32)), (70, 32), (5, LONG + 32)],
)


def _unpacked(words: np.ndarray, bits: int) -> np.ndarray:
    """The signed integers in each row of words, lowest bits first."""
    fields = (words[..., None] >> np.arange(0, 32, bits)) % 2**bits
    return np.where(fields >> (bits - 1), fields - 2**bits, fields).reshape(len(words), -1)


def _random_words(rng: np.random.Generator, *shape: int) -> np.ndarray:
    return rng.integers(2**32, size=shape, dtype=np.uint32)


def _some_too_large(rng: np.random.Generator, n: int) -> np.ndarray:
    x = normal(rng, n)
    x[1::5] = np.resize([7e4, -1e6, 6.3e4, -6.4e4, 3e38], len(x[1::5]))
    return x


def _loud_and_quiet_rows(rng: np.random.Generator, rows: int, cols: int) -> np.ndarray:
    """A square in a loud row overflows float16, and one in a quiet row loses digits."""
    return normal(rng, rows, cols) * np.resize([1, 400, 0.01], (rows, 1))


def _bfloat16_words(rng: np.random.Generator, n: int) -> np.ndarray:
    x = normal(rng, n + n % 2) * np.resize([1, 1, 1e30, 1, 1e-30], n + n % 2)
    return (x.astype("f4").view("u4") >> 16).astype("u2").view("u4")


def _from_bfloat16(packed: np.ndarray, n: int) -> np.ndarray:
    return (packed.astype("u4").view("u2")[:n].astype("u4") << 16).view("f4")


def _near_ties(rng: np.random.Generator, n: int) -> np.ndarray:
    """Many are halfway or a step from it, and some round up into the next power of two."""
    bits = rng.standard_normal(n).astype("f4").view("u4")
    low_halves = np.resize(np.array([0x8000, 0x7FFF, 0x8000, 0x8001], "u4"), len(bits[2::3]))
    bits[2::3] = bits[2::3] & 0xFFFF0000 | low_halves
    bits[10::11] |= 0x7FC000
    return bits.view("f4")


def _to_bfloat16(x: np.ndarray) -> np.ndarray:
    fraction, exponent = np.frexp(np.pad(x, (0, x.size % 2)))
    nearest = np.ldexp(np.round(fraction * 256) / 256, exponent)  # NumPy rounds ties to even.
    return (nearest.astype("f4").view("u4") >> 16).astype("u2").view("u4")


def _uneven_rows(rng: np.random.Generator, rows: int, cols: int) -> np.ndarray:
    """Rows of very different sizes, one of them all negative and one all zero."""
    w = normal(rng, rows, cols) * np.resize([1, 100, 0, 1e-9], (rows, 1))
    w[1::4] = -abs(w[1::4])
    return w


def _quantise_rows(w: np.ndarray) -> dict[str, np.ndarray]:
    scales = abs(w).max(axis=1) / 127
    levels = np.round(w / np.where(scales, scales, 1)[:, None])
    return {"q": levels.astype("i1").view("u4"), "scales": scales}


def _is_quantised(w: np.ndarray, q: np.ndarray, scales: np.ndarray) -> str | None:
    """A weight that is as good as halfway may go either way, since GPUs divide inexactly."""
    wanted = _quantise_rows(w)["scales"]
    for row in np.flatnonzero(~np.isclose(scales, wanted, rtol=1e-5, atol=0))[:1]:
        return f"`scales[{row}]` should be {wanted[row]:.6g} but is {scales[row]:.6g}."
    levels, exact = _unpacked(q, 8), w / np.where(wanted, wanted, 1)[:, None]
    for row, col in np.argwhere(abs(levels - exact) > 0.501)[:1]:
        return (
            f"`w[{row}, {col}]` is {exact[row, col]:z.2f} times its row's scale, but byte "
            f"{col % 4} of `q[{row}, {col // 4}]` holds {levels[row, col]}."
        )
    return None


def _matvec(bits: int) -> dict[str, Any]:
    def product(q: np.ndarray, scales: np.ndarray, x: np.ndarray) -> np.ndarray:
        return (_unpacked(q, bits) * scales.repeat(_GROUP, axis=1)) @ x

    inputs = {
        "q": lambda rng, rows, cols: _random_words(rng, rows, cols * bits // 32),
        "scales": lambda rng, rows, cols: rng.integers(1, 100, (rows, cols // _GROUP)) / 10**3,
        "x": "cols",
    }
    # For each weight, an element of x. For each word, the word and its scale.
    budget = {"global_loads": f"rows * cols * (1.02 + {2 * bits / 32})"}
    return {"inputs": inputs, "reference": product, "budget": budget, "in_hex": ["q"]}


def _loud_words(rng: np.random.Generator, rows: int, k: int) -> np.ndarray:
    """The first row is all large, so that a long sum has more digits than a float32."""
    words = _random_words(rng, rows, k)
    words[0] = words[0] & 0x7F7F7F7F | 0x70707070
    return words


add = lesson("20_fewer_bits", EXERCISES)
add(
    "to_halves",
    inputs={"x": _some_too_large},
    reference=lambda x: x.clip(-_LARGEST_HALF, _LARGEST_HALF),
    **LINES,
    threads="n",
    sharing=by_result("n"),
    needs=["shader-f16"],
)
add(
    "half_mean_square",
    inputs={"x": _loud_and_quiet_rows},
    reference=lambda x: (x * x).mean(axis=1),
    **ROWS,
    workgroups="rows",
    sharing=by_row(1),
    budget=coalesced(0.5) | {"span": "100 + 2.5 * cols", "repeats": "2 + cols / 5"},
    rtol=5e-5,
    atol=0,
    repair=True,
    needs=["shader-f16"],
)
add(
    "from_bfloat16",
    inputs={"packed": _bfloat16_words},
    reference=_from_bfloat16,
    in_hex=["packed"],
    **LINES,
    threads="n",
    sharing=by_result("n"),
    rtol=0,
    atol=0,
)
add(
    "to_bfloat16",
    inputs={"x": _near_ties},
    reference=_to_bfloat16,
    in_hex=["packed"],
    **LINES,
    threads="ceil(n / 2)",
    sharing=by_result("n / 2", 2),
)
add(
    "quantise_rows",
    inputs={"w": _uneven_rows},
    reference=_quantise_rows,
    validate=_is_quantised,
    in_hex=["q"],
    **tried_at(
        "rows cols",
        [(2, 8), (3, 68), (3, 1044), (12, 512)],
        [(1, 4), (3, 4), (range(3, 6), range(260, 512, 4)), (70, 12), (4, 2 * LONG + 4)],
    ),
    workgroups="rows",
    sharing=by_row(1),
    budget={"global_sectors": "0.45 * rows * cols"},
)
add("int8_matvec", **_matvec(8), **_GROUPED_ROWS, workgroups="rows", sharing=by_row(0.7))
add("int4_matvec", **_matvec(4), **_GROUPED_ROWS, workgroups="rows", sharing=by_row(0.7))
add(
    "packed_matmul",
    inputs={
        "a": lambda rng, m, k: _loud_words(rng, m, k),
        "b": lambda rng, n, k: _loud_words(rng, n, k),
    },
    reference=lambda a, b: _unpacked(a, 8).astype(float) @ _unpacked(b, 8).T.astype(float),
    **tried_at(
        "m n k",
        [(2, 3, 2), (9, 17, 5), (2, 2, 330), (24, 32, 64)],
        [(1, 1, 1), (3, 1, 3), (range(9, 20), range(9, 20), range(4, 12)), (72, 136, 64)],
    ),
    in_hex=["a", "b"],
    threads="n, m",
    sharing=by_result("m * n", "1.5 * k"),
    budget={"thread_instructions": "m * n * (60 + 15 * k)"},
    repair=True,
)
