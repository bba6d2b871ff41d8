"""Whether a function's outputs agree with a reference, and if not, where they differ."""

import numbers
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpulab.errors import ArgumentError, ArgumentTypeError
from gpulab.runtime.arguments import array_of
from gpulab.runtime.transfer import download

# Fills memory that a kernel should write. It is NaN as a float32 and as two float16s.
_UNWRITTEN = b"\xd5\x7f"
_RTOL_BY_ITEMSIZE = {2: 1e-2, 4: 1e-4, 8: 1e-4}


def unwritten(count: int, dtype: np.dtype) -> np.ndarray:
    """`count` elements that no right answer holds."""
    return np.full(count, np.frombuffer(_UNWRITTEN * 2, dtype)[0])


def parts(outputs: Any) -> list[Any]:
    """One output, or a tuple or list of several, as a list. A list of numbers is one output."""
    if isinstance(outputs, tuple | list):
        is_data = all(isinstance(part, numbers.Number | list) for part in outputs)
        if isinstance(outputs, tuple) or not is_data:
            return list(outputs)
    return [outputs]


def host_arrays(outputs: Any) -> list[np.ndarray] | None:
    """Each output in NumPy, or None if they are not all tensors, arrays or numbers."""
    try:
        arrays = [
            download(a) if (a := array_of(part)) else np.array(part) for part in parts(outputs)
        ]
    except (TypeError, ValueError, RuntimeError):
        return None
    return arrays if arrays and all(array.dtype.kind in "biuf" for array in arrays) else None


def reference_arrays(reference: Any) -> list[np.ndarray]:
    if (arrays := host_arrays(reference)) is None:
        raise ArgumentTypeError(
            "A reference is an array, a tensor, a number, a tuple of those, or a function of the "
            f"parameters that returns one, not this {type(reference).__name__}."
        )
    return arrays


@dataclass(frozen=True)
class Tolerance:
    """An element passes if it is within `atol + rtol * abs(expected)`.

    `rtol` defaults to what the output's type allows, and `atol` to `rtol` times the reference's
    root mean square: where large terms cancel, the error stays as large as they were.
    """

    rtol: float | None = None
    atol: float | None = None

    def __post_init__(self) -> None:
        for name, value in (("rtol", self.rtol), ("atol", self.atol)):
            if value is not None and not (isinstance(value, numbers.Real) and value >= 0):
                raise ArgumentError(f"{name} must be a number of at least 0, not {value!r}.")

    def bounds(self, dtype: np.dtype, want: np.ndarray) -> tuple[float, float]:
        """`rtol` and `atol` for an output of this type, with their defaults worked out."""
        rtol, atol = self.rtol, self.atol
        if rtol is None:
            rtol = _RTOL_BY_ITEMSIZE.get(dtype.itemsize, 1e-4) if dtype.kind == "f" else 0.0
        if atol is None:
            with np.errstate(all="ignore"):
                finite = want[np.isfinite(want)].astype(np.float64)
                atol = rtol * float(np.sqrt(finite @ finite / max(finite.size, 1)))
        return float(rtol), float(atol)

    def mismatches(self, got: np.ndarray, want: np.ndarray) -> np.ndarray:
        """A mask of the elements that fail. NaN and infinity pass only where `want` has them."""
        rtol, atol = self.bounds(got.dtype, want)
        with np.errstate(all="ignore"):
            exact = np.result_type(got, want, np.float32)
            close = np.isclose(got.astype(exact), want.astype(exact), rtol, atol, equal_nan=True)
        return np.asarray(~close | _is_unwritten(got))

    def complaint(self, outputs: list[np.ndarray] | None, wanted: list[np.ndarray]) -> str:
        """What is wrong with the outputs, or "" if they agree."""
        if outputs is None:
            return "The function returned nothing to compare: it must return its outputs."
        if len(outputs) != len(wanted):
            return f"There are {len(outputs)} outputs, but the reference has {len(wanted)}."
        for number, (got, want) in enumerate(zip(outputs, wanted, strict=True)):
            if problem := self._complaint(got, want):
                return f"Output {number}: {problem}" if len(wanted) > 1 else problem
        return ""

    def _complaint(self, got: np.ndarray, want: np.ndarray) -> str:
        if got.size == want.size == 1:
            got, want = got.reshape(1), want.reshape(1)
        if got.shape != want.shape:
            return f"The shape is {got.shape}, but the reference's is {want.shape}."
        bad = self.mismatches(got, want)
        if not bad.any():
            return ""
        missing = _is_unwritten(got)
        index = np.unravel_index((missing if missing.any() else bad).argmax(), bad.shape)
        place = f"[{', '.join(map(str, index))}]"
        if missing.any():
            return f"{missing.sum():,} of {got.size:,} elements were never written, from {place}."
        return (
            f"{bad.sum():,} of {got.size:,} elements differ. The first, {place}, is "
            f"{got[index]:.7g} and should be {want[index]:.7g}."
        )


def _is_unwritten(values: np.ndarray) -> np.ndarray:
    if values.dtype not in (np.float16, np.float32, np.int32, np.uint32):
        return np.zeros(values.shape, bool)
    bits = np.dtype(f"u{values.itemsize}")
    return values.view(bits) == unwritten(1, bits)[0]
