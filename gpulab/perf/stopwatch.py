"""The wall-clock stopwatch. One for every library and backend, so that their figures compare."""

import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np

FEWEST_SAMPLES = 3
INSTANT = 1e-9  # No lap is shorter, so that one can be divided by.

_SAMPLE_SECONDS, _SAMPLES = 0.1, 5
_SLOW_CALL_SECONDS = 0.5


def laps(
    fn: Callable[[], Any],
    finish: Callable[[], Any],
    calls: int,
    count: int,
    deadline: float = math.inf,
) -> np.ndarray:
    """The seconds of `count` laps, each of `calls` calls in a row and then one `finish`.

    Once `time.perf_counter()` passes `deadline`, the first few laps have to do.
    """
    moments = [time.perf_counter()]
    for _ in range(count):
        for _ in range(calls):
            fn()
        finish()
        moments.append(time.perf_counter())
        if len(moments) > FEWEST_SAMPLES and moments[-1] > deadline:
            break
    return np.diff(moments).clip(INSTANT)


def samples(
    fn: Callable[[], Any], wait: Callable[[], Any], length: float, count: int
) -> np.ndarray:
    """The seconds that a warm call takes, in each of up to `count` laps of about `length`."""
    calls = 1
    for goal in (length / 5, length):  # One call is mostly its wait, so the estimate is refined.
        calls = max(1, round(calls * goal / laps(fn, wait, calls, 1)[0]))
    return laps(fn, wait, calls, count, time.perf_counter() + length * count) / calls


def seconds_per_call(fn: Callable[[], Any], wait: Callable[[], Any]) -> float:
    """The benchmarks' figure: the median of some samples, or one call if that is slow."""
    _, warm = laps(fn, wait, calls=1, count=2)  # The first compiles, and fills the memory pool.
    if warm > _SLOW_CALL_SECONDS:
        return float(warm)
    return float(np.median(samples(fn, wait, _SAMPLE_SECONDS, _SAMPLES)))
