"""Problems that are sized for the page's GPU, and inputs that the page can make for itself."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from gpulab.core.creation import randn, tensor
from gpulab.core.tensor import Tensor
from gpulab.errors import ArgumentError
from gpulab.ops.checks import as_shape
from gpulab.perf.trial import Amount

PERIOD = 16381  # A prime, so that no two nearby rows of a matrix are alike.


@dataclass(frozen=True)
class Problem:
    """What `explore`'s `larger` returns. The fields are as `sweep`'s arguments."""

    fn: Callable[..., Any]
    reference: Any = None
    _: KW_ONLY
    rtol: float | None = None
    atol: float | None = None
    flops: Amount = None
    bytes: Amount = None
    description: str = ""


Larger = Callable[[float], Problem]  # From a GPU's speed, as a share of an H100's.


def noise(shape: Any, seed: int = 0, dtype: Any = None) -> Tensor:
    """As `gl.randn`, but the values repeat after 16,381, so only those travel to a page."""
    sizes = as_shape("noise", shape)
    if min(sizes, default=0) < 0:
        raise ArgumentError(f"noise: a shape cannot have a negative size, as {sizes} does.")
    return tensor(
        np.resize(randn(PERIOD, seed=seed, dtype=dtype, device="cpu").numpy(), sizes), dtype
    )
