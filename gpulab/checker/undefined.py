"""Results that WGSL leaves undefined, and the stand-ins that show whether they matter.

Good kernels compute undefined values and drop them, so making one is no fault. A launch that made
any is run again with other values in their place. If an output changes, it depended on them.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from gpulab.checker.batch import Batch, Invocation
from gpulab.checker.builtins import BUILTINS
from gpulab.wgsl.scalars import FLOAT16
from gpulab.wgsl.template import Origin

# A kernel with this in a comment accepts NaN for an argument outside a function's real domain.
ALLOW_NAN = "@allow_nan"


class Gap(NamedTuple):
    """Arguments for which a built-in has no defined result, and what to do about them."""

    when: str
    advice: str
    is_nan: bool = False  # Whether NaN is what mathematics and NumPy would give too.


def _outside_domain(when: str) -> Gap:
    return Gap(when, "Clamp the argument, or choose another value there with `select`.", True)


_NEGATIVE, _BEYOND_ONE = _outside_domain("of a negative number"), _outside_domain("beyond ±1")
_MULTIPLY = "A GPU computes exp2(y * log2(x)). Multiply out a whole power, as in x * x."
_GUARD = "Give that case a value of its own, with `if` or `select`."
# Of a conversion to an integer, such as `i32(x)`.
FROM_NAN = Gap("of NaN", f"Look for a division of 0 by 0. {_GUARD}", True)
# For each numeric built-in, its gaps, each with a test of the arguments.
GAPS: dict[str, dict[Gap, Callable[..., np.ndarray]]] = {
    **{name: {_NEGATIVE: lambda x: x < 0} for name in ("inverseSqrt", "log", "log2", "sqrt")},
    **{name: {_BEYOND_ONE: lambda x: abs(x) > 1} for name in ("acos", "asin", "atanh")},
    "acosh": {_outside_domain("below 1"): lambda x: x < 1},
    "atan2": {Gap("of 0 and 0", _GUARD): lambda y, x: (y == 0) & (x == 0)},
    "clamp": {
        Gap("with its low bound above its high one", "The order is clamp(x, low, high)."): (
            lambda x, low, high: (low > high) & (np.result_type(x, low, high).kind == "f")
        )
    },
    "normalize": {Gap("of a zero vector", _GUARD): lambda x: ~x.any(axis=0)},
    "pow": {
        Gap("of a negative base", _MULTIPLY): lambda x, y: x < 0,
        Gap("of 0 to a power of 0 or less", _GUARD): lambda x, y: (x == 0) & (y <= 0),
    },
    "smoothstep": {Gap("with equal edges", _GUARD): lambda low, high, x: low == high},
}


class Site(NamedTuple):
    """A line on which a built-in falls into one of its gaps."""

    origin: Origin
    builtin: str
    gap: Gap


@dataclass
class Sighting:
    """The first thread to get an undefined value at a site, on which rendered line, of how many."""

    invocation: Invocation
    line: int
    count: int = 0


@dataclass
class Undefined:
    """The undefined values of one run. Those of the `replaced` sites get a `stand_in`.

    It is "high" or "low", to win any max or min, or else "ordinary".
    """

    replaced: Collection[Site] = ()
    stand_in: str = "ordinary"
    seen: dict[Site, Sighting] = field(default_factory=dict)

    def meet(
        self, site: Site, line: int, batch: Batch, result: np.ndarray, undefined: np.ndarray
    ) -> np.ndarray:
        """Note where the mask `undefined` says that `result` is, and return the result to use."""
        if lanes := batch.active.where(BUILTINS["any"](undefined)):
            if site not in self.seen:
                self.seen[site] = Sighting(batch.invocation(lanes.indices[0]), line)
            self.seen[site].count += lanes.count
            if site in self.replaced:
                return np.where(undefined, self._stand_ins(result.dtype, batch), result)
        return result

    def _stand_ins(self, dtype: np.dtype, batch: Batch) -> np.ndarray:
        """A value for each lane. They differ a little, so that they do not cancel."""
        if dtype.kind == "f":
            high = 3e4 if dtype == FLOAT16 else 1e18
            scale = {"high": high, "low": -high, "ordinary": 1}[self.stand_in]
            return (scale * (1 + batch.local / 1024)).astype(dtype)
        limits, offset = np.iinfo(dtype), batch.local**2 % 61
        start = {"high": limits.max - 60, "low": limits.min, "ordinary": 1}[self.stand_in]
        return (start + offset).astype(dtype)
