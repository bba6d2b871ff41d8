"""Checking an output that is too large to send either way.

The output is cut into blocks, and the page gets a weighted sum of each block of the reference.
A wrong or misplaced element moves its block's sum, so the page sends back the blocks whose sums
are furthest off. Those are compared element by element, and only that decides the verdict.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from gpulab.perf.compare import Tolerance
from gpulab.rounding import ceil_div

_SMALLEST_BLOCK, _MOST_BLOCKS = 1024, 2048
_RETURNED_ELEMENTS, _FEWEST_RETURNED = 16384, 2
_BLOCKS_AT_ONCE = 64


class Expected:
    """What one output of type `dtype` should hold."""

    def __init__(self, values: np.ndarray, dtype: np.dtype, tolerance: Tolerance) -> None:
        self.values, self.dtype = values, dtype
        # JSON has no infinity.
        self.rtol, self.atol = (min(bound, 1e300) for bound in tolerance.bounds(dtype, values))
        self.block = max(ceil_div(values.size, _MOST_BLOCKS), _SMALLEST_BLOCK)
        self.returned = max(_RETURNED_ELEMENTS // self.block, _FEWEST_RETURNED)
        self.is_returned_whole = self.returned * self.block >= values.size

    @cached_property
    def sums(self) -> bytes:
        """For each block: the sums of its finite elements and of the rest, and a fair error."""
        flat, weights, rows = self.values.reshape(-1), _weights(self.block), []
        for start in range(0, flat.size, step := _BLOCKS_AT_ONCE * self.block):
            part = flat[start : start + step].astype(np.float64)
            blocks = np.pad(part, (0, -part.size % self.block)).reshape(-1, self.block)
            others = np.zeros(len(blocks))
            if not (is_finite := np.isfinite(blocks)).all():
                others = np.where(is_finite, 0, np.nan_to_num(np.sign(blocks), nan=3)) @ weights
                blocks = np.where(is_finite, blocks, 0)
            allowed = self.atol + self.rtol * np.abs(blocks).mean(axis=1)
            rows.append(np.stack([blocks @ weights, others, allowed.clip(1e-30, 1e30)], axis=1))
        return np.concatenate(rows).tobytes()

    def complaint(self, blocks: Sequence[int], data: bytes) -> str:
        """What is wrong with these blocks of the output, or "" if they agree."""
        places = (np.array(blocks)[:, None] * self.block + np.arange(self.block)).reshape(-1)
        places = places[places < self.values.size]
        got, want = np.frombuffer(data, self.dtype), self.values.reshape(-1)[places]
        tolerance = Tolerance(self.rtol, self.atol)
        if self.is_returned_whole:
            return tolerance.complaint([got.reshape(self.values.shape)], [self.values])
        if not (bad := tolerance.mismatches(got, want)).any():
            return ""
        first = bad.argmax()
        index = ", ".join(map(str, np.unravel_index(places[first], self.values.shape)))
        return (
            f"At least {bad.sum():,} of {self.values.size:,} elements differ. One, [{index}], is "
            f"{got[first]:.7g} and should be {want[first]:.7g}."
        )


def _weights(count: int) -> np.ndarray:
    """As `weightAt` in page/check.js. With both signs, rounding errors cancel rather than add."""
    bits: np.ndarray = np.arange(1, count + 1, dtype=np.uint32) * np.uint32(0x9E3779B1)
    bits = ((bits ^ (bits >> 15)) * np.uint32(0x85EBCA6B)) >> 8
    return np.where(bits & 1, -1, 1) * (1 + bits / 2**24)
