"""Lesson 16: the patterns of a branch, and the problems that its widgets and sweeps time."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np

from gpulab.browser.problems import Larger, Problem, noise
from gpulab.core.creation import empty, tensor
from gpulab.core.tensor import Tensor
from gpulab.errors import ArgumentError
from gpulab.lessons.shared_sweeps import host_noise, lesson_sweep
from gpulab.perf.sizing import benchmark_size, fitting_size
from gpulab.perf.sweep import Sweep
from gpulab.runtime.kernel import builtin

PATTERNS = ["runs of 1", "runs of 16", "runs of 32", "runs of 48", "random", "sorted", "rare"]

# These are as in four_ways.wgsl.
_PERIOD, _WORKGROUP, _STEPS = 3072, 256, 100
_FACTORS, _TERMS = np.array([0.99, 0.98, 0.97, 0.96]), np.array([0.5, -0.5, 0.25, -0.25])
_COLS = 2048


def sides(pattern: str, ways: int) -> np.ndarray:
    """Which of so many `ways` each thread goes. The pattern repeats after the last."""
    if pattern not in PATTERNS or ways not in range(1, 5):
        raise ArgumentError(
            f"sides: give one of {PATTERNS} and 1 to 4 ways, not {pattern!r} and {ways!r}."
        )
    rng = np.random.default_rng(16)
    chosen = rng.integers(ways, size=_PERIOD)
    if pattern == "sorted":
        chosen = np.sort(chosen.reshape(-1, _WORKGROUP)).ravel()
    elif pattern == "rare":
        others = np.arange(_PERIOD) % max(ways - 1, 1) + (ways > 1)
        chosen = np.where(rng.random(_PERIOD) < 1 / 32, others, 0)
    elif pattern != "random":
        chosen = np.arange(_PERIOD) // int(pattern.split()[-1]) % ways
    return chosen.astype(np.uint32)


def branch_results(pattern: str, ways: int, n: int) -> np.ndarray:
    """What four_ways.wgsl should write. Each side's loop closes in on a limit."""
    side = sides(pattern, ways)
    limit = (_TERMS / (1 - _FACTORS))[side]
    period = limit + (np.arange(_PERIOD) % 32 - limit) * _FACTORS[side] ** _STEPS
    return np.resize(period.astype(np.float32), n)


def larger_branch(branch: Callable[..., Tensor]) -> Larger:
    """For `explore`'s `larger`, with `branch(pattern, ways, n)`."""

    def make(speed: float) -> Problem:
        n = fitting_size([2**15, 2**19, 2**22], h100_seconds=0.0006, speed=speed)
        return Problem(
            partial(branch, n=n), partial(branch_results, n=n), description=f"{n:,} threads"
        )

    return make


def larger_rows(add_rows: Callable[..., Tensor]) -> Larger:
    """For `explore`'s `larger`, with `add_rows(x, workgroup_size, kilobytes)`."""

    def make(speed: float) -> Problem:
        rows = fitting_size([128, 2048, 8192], h100_seconds=0.0006, speed=speed)
        x = noise((rows, _COLS))
        want = x.numpy().sum(axis=1, dtype=np.float64)
        return Problem(partial(add_rows, x), want, bytes=4 * x.size, description=f"{rows}×{_COLS}")

    return make


def branch_patterns(quick: bool) -> Sweep:
    """A branch, by its pattern and its number of sides."""
    n = benchmark_size(quick, 2**12, 2**22, h100_seconds=0.0006)
    kernel, y = builtin("lessons/four_ways"), empty(n)
    table = cache(lambda pattern, ways: tensor(sides(pattern, ways)))
    return lesson_sweep(
        lambda pattern, ways: kernel(table(pattern, ways), y, n=n, threads=n),
        {"pattern": PATTERNS[-2:] if quick else PATTERNS, "ways": [4] if quick else [2, 4]},
        partial(branch_results, n=n),
        description=f"{n:,} threads",
    )


def resident_workgroups(quick: bool) -> Sweep:
    """The sums of rows, by the size of a workgroup and the workgroup memory that it takes."""
    rows = benchmark_size(quick, 8, 2**15, h100_seconds=0.0023)
    values = host_noise(rows, _COLS)
    x = tensor(values)

    def add_rows(workgroup_size: int, kilobytes: int) -> Tensor:
        kernel = builtin("lessons/roomy_sum", workgroup_size=workgroup_size, kilobytes=kilobytes)
        return kernel(x, empty(rows), cols=_COLS, workgroups=rows)

    space = {"workgroup_size": [32, 64, 128, 256], "kilobytes": [1, 2, 4, 8, 16]}
    return lesson_sweep(
        add_rows,
        {"workgroup_size": [64], "kilobytes": [1, 16]} if quick else space,
        values.sum(axis=1, dtype=np.float64),
        bytes=values.nbytes,
        description=f"{rows:,}×{_COLS:,}",
    )
