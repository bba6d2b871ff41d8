"""One test of an exercise, and what counts as a right result in it."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gpulab.errors import ArgumentError

TOLERANCE = 2e-4
# A float16 has 11 significant bits, and a GPU may round either way. This allows four steps.
HALF_TOLERANCE = 4e-3


@dataclass(frozen=True)
class Case:
    """One test. `uniforms` holds the sizes and the inputs that are single numbers.

    `atol` has the absolute tolerance of each output. In a case that `has_budget`, an answer must
    meet the exercise's budget.
    """

    sizes: Mapping[str, float]
    uniforms: dict[str, float]
    inputs: dict[str, np.ndarray]
    expected: dict[str, np.ndarray]
    rtol: float = 0
    atol: dict[str, float] = field(default_factory=dict)
    has_budget: bool = False
    in_hex: Sequence[str] = ()  # The buffers whose words a verdict shows in hexadecimal.

    @property
    def elements(self) -> int:
        """How large it is."""
        return sum(array.size for array in (*self.inputs.values(), *self.expected.values()))

    @property
    def known(self) -> dict[str, Any]:
        """What an instructor's function may ask for: the sizes and the inputs."""
        return self.uniforms | {name: widened(array) for name, array in self.inputs.items()}

    def wrong(self, name: str, got: np.ndarray) -> np.ndarray:
        """A mask of the elements of a buffer that are not as they should be left."""
        want = (self.inputs | self.expected)[name]
        if want.dtype.kind != "f" or name not in self.expected:
            return got != want
        rtol = tolerance_for(want.dtype, self.rtol)
        with np.errstate(all="ignore"):
            return ~np.isclose(widened(got), widened(want), rtol, self.atol[name])


def tolerance_for(dtype: np.dtype, given: float) -> float:
    """The default is wider for float16. A tolerance that was chosen is kept."""
    return HALF_TOLERANCE if dtype == "f2" and given == TOLERANCE else given


def widened(array: np.ndarray) -> np.ndarray:
    """The very same numbers in 64 bits, so that a reference neither rounds nor wraps round."""
    return array.astype(float if array.dtype.kind == "f" else np.int64)


def typical_size(outputs: list[np.ndarray]) -> float:
    """The magnitude of an output over all cases. Zeros and a few outliers do not sway it."""
    magnitudes = np.concatenate([abs(widened(output)).ravel() for output in outputs])
    magnitudes = magnitudes[np.isfinite(magnitudes) & (magnitudes > 0)]
    if not magnitudes.size:
        return 1.0
    low, high = np.quantile(magnitudes, [0.1, 0.9], method="lower")
    # Many huge values, such as a mask's -1e30, must not excuse mistakes in ordinary ones.
    return float(min(high, max(1, 10 * low)))


def arguments_for(
    exercise: str, function: Callable[..., Any], known: Mapping[str, Any]
) -> dict[str, Any]:
    """Whichever of the known values the parameters of `function` name."""
    parameters = inspect.signature(function).parameters
    for name, parameter in parameters.items():
        if name not in known and parameter.default is parameter.empty:
            raise ArgumentError(
                f"{exercise}: a function asks for {name}, but can have {', '.join(known)}."
            )
    return {name: known[name] for name in parameters if name in known}


def normal(rng: np.random.Generator, *shape: int) -> np.ndarray:
    """Random numbers with two decimals, so that a student can redo a failing case on paper."""
    return np.round(rng.standard_normal(shape), 2)
