"""Checking and timing the cases of cases.py."""

import statistics
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from gpulab.benchmarks import peers
from gpulab.benchmarks.cases import Case
from gpulab.errors import Error
from gpulab.perf.profile import profile
from gpulab.runtime.array import Shape


class WrongResultError(Error, AssertionError):
    """A benchmark's result is wrong, so its time would mean nothing."""


def require_close(name: str, got: Sequence[Any], want: Sequence[Any]) -> None:
    """Raise unless each result is within float32 rounding of its reference. NaN never is."""
    for ours, theirs in zip(got, want, strict=True):
        error, scale = np.abs(ours - theirs).max(), np.abs(theirs).max()
        if np.shape(ours) != np.shape(theirs) or not error <= 1e-3 * scale:
            raise WrongResultError(
                f"{name} is wrong: off by {error:.3g} in values up to {scale:.3g}."
            )


def kernel_seconds(step: Callable[[], Any]) -> float:
    """The GPU's time in one call's kernels, which leaves out Python and the gaps that it causes."""
    first = profile(step).seconds
    if first >= 0.02:
        return first
    return statistics.median([first, *(profile(step).seconds for _ in range(4))])


def run(cases: Iterable[Case], wanted: Sequence[str]) -> Iterator[dict[str, Any]]:
    """A row for each case. Every peer must agree with gpulab, or else its CPU device must."""
    for case in cases:
        arrays = [_random(shape, position) for position, shape in enumerate(case.shapes)]
        ours = peers.gpulab(case, arrays)
        others = {}
        for key in wanted:
            label, _, runner = peers.PEERS[key]
            try:
                if theirs := runner(case, arrays):
                    require_close(f"{case.name}, beside {label},", ours.results, theirs.results)
                    others[label] = theirs.time()
            except WrongResultError:
                raise
            except Exception as error:  # Someone else's library can fail in any way.
                print(f"{label} could not run {case.name}: {error}", file=sys.stderr)
        if not others:
            require_close(case.name, ours.results, peers.gpulab(case, arrays, "cpu").results)
        row = {"name": case.name, "seconds": ours.time(), "flops": case.flops, "bytes": case.bytes}
        yield row | {"kernel_seconds": kernel_seconds(ours.step), "peers": others}
    _random.cache_clear()


@lru_cache(maxsize=4)
def _random(shape: Shape, seed: int) -> np.ndarray:
    return np.random.default_rng(seed).standard_normal(shape, np.float32)
