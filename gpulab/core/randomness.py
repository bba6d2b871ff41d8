"""The random numbers behind `randn` and the layers' starting weights."""

import copy

import numpy as np

from gpulab.core.undo import before_change
from gpulab.errors import ArgumentError


class _Shared:
    """Holds the generator that is used when no seed is given."""

    def __init__(self) -> None:
        self.generator = np.random.default_rng()

    def take(self) -> np.random.Generator:
        before_change(self, lambda: copy.deepcopy(self.generator))
        return self.generator

    def _roll_back(self, generator: np.random.Generator) -> None:
        self.generator = copy.deepcopy(generator)


_shared = _Shared()


def seed(n: int) -> None:
    """Make the random tensors and the layers' starting weights that follow repeatable."""
    _shared.take()  # So that a sweep can put the old one back.
    _shared.generator = generator(n)


def generator(seed: int | None = None) -> np.random.Generator:
    """A generator of its own for a seed, and otherwise the shared one."""
    try:
        return _shared.take() if seed is None else np.random.default_rng(seed)
    except (TypeError, ValueError):
        raise ArgumentError(f"A seed is a whole number from 0 up, not {seed!r}.") from None
