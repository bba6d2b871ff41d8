"""`bench`: how long one call of a function takes, once it is compiled and warm."""

import math
import numbers
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gpulab.display.units import format_time
from gpulab.errors import ArgumentError, ArgumentTypeError
from gpulab.perf.clock import Stamps, submit, tick_seconds, time_launches, wait
from gpulab.perf.stopwatch import FEWEST_SAMPLES, INSTANT, laps
from gpulab.runtime.commands import Dispatch
from gpulab.runtime.device import Device, current_device
from gpulab.runtime.pipeline import cache_info
from gpulab.runtime.stream import intercept, issue

__all__ = ["Timing", "bench"]

HOST = "the CPU"  # Stands for the device's name when a function used none.

_SAMPLES = 10  # The time allowed is divided into about this many samples.
_SHORTEST_SAMPLE, _LONGEST_SAMPLE = 0.005, 0.05
_KERNEL_SAMPLES = 5
_WAKE_UP = 0.002  # The host may hear this much later that the GPU has finished.


@dataclass(frozen=True)
class Timing:
    """Seconds for one call: the `median` of `samples`, and their quartiles `low` and `high`.

    Each sample is the mean of `calls` calls in a row. `clock` is "gpu" if the GPU's timestamps gave
    the figure, and "wall" if there are none or the host was the slower of the two. `compile_time`
    is what the first call took beyond the median, if it compiled a kernel. `kernel_time` is the
    part of the median that the GPU spends in kernels, or None if that is not known.
    """

    median: float
    low: float
    high: float
    clock: str
    device: str
    is_software: bool
    samples: int
    calls: int
    compile_time: float
    kernel_time: float | None = None

    def __float__(self) -> float:
        return self.median

    def __repr__(self) -> str:
        spread = f"quartiles {format_time(self.low)} to {format_time(self.high)}"
        text = (
            f"{format_time(self.median)} ({spread if self.samples > 1 else 'one sample'}; "
            f"{describe_clock(self.clock)}) on {describe_device(self.device, self.is_software)}"
        )
        if self.kernel_time and self.kernel_time < 0.9 * self.median:
            text += f"; its kernels alone take {format_time(self.kernel_time)}"
        if self.compile_time:
            text += f"; compiling took {format_time(self.compile_time)} first"
        return text


def describe_clock(clock: str) -> str:
    return "GPU timestamps" if clock == "gpu" else "wall clock"


def describe_device(name: str, is_software: bool) -> str:
    return f"{name}, a software adapter" if is_software else name


class FirstCall(NamedTuple):
    """What the call before the timed ones showed."""

    seconds: float
    compiled: bool
    device: Device | None


def bench(fn: Callable[[], Any], *, seconds: float = 0.25) -> Timing:
    """Time `fn()`, which is called many times, for about `seconds` after its first call.

    The result is what a call costs in a long loop: the GPU's time or the host's, whichever is more.

    >>> bench(lambda: a @ b).median
    """
    require_function("bench", fn)
    require_seconds("bench", seconds)
    return time_warm(fn, first_call(fn)[1], seconds)


def require_function(name: str, fn: Any) -> None:
    if not callable(fn):
        raise ArgumentTypeError(
            f"{name} takes a function, not a {type(fn).__name__}: write gl.{name}(lambda: ...)."
        )


def require_seconds(name: str, seconds: Any) -> None:
    if not isinstance(seconds, numbers.Real):
        raise ArgumentTypeError(f"{name}: seconds must be a number, not {seconds!r}.")
    if not 0 <= float(seconds) < math.inf:
        raise ArgumentError(f"{name}: seconds must be finite and at least 0, not {seconds}.")


def first_call(fn: Callable[[], Any]) -> tuple[Any, FirstCall]:
    """Call `fn` once and wait for it. Returns its result too."""
    launched_on: list[Device] = []

    def watch(launch: Dispatch) -> None:
        launched_on[:] = [launch.program.device]
        issue(launch)

    idle = current_device()
    wait(idle)
    added = idle.queue.added if idle else 0
    misses, start = cache_info().misses, time.perf_counter()
    result = intercept(fn, watch, Dispatch)
    device = launched_on[0] if launched_on else current_device()
    if not launched_on and device is not None and device.queue.added == added:
        device = None  # Not even a copy: it ran on the host alone.
    wait(device)
    return result, FirstCall(time.perf_counter() - start, cache_info().misses != misses, device)


def time_warm(fn: Callable[[], Any], first: FirstCall, seconds: float) -> Timing:
    """Time a function that has had its first call."""
    device = first.device
    tick = tick_seconds(device) if device else None
    deadline = time.perf_counter() + seconds
    length = min(max(seconds / _SAMPLES, _SHORTEST_SAMPLE), _LONGEST_SAMPLE)

    # Lengthen a sample until starting and stopping it no longer count. This is the warm-up too.
    calls = 1
    while (pilot := _run(fn, device, tick, calls, 1)).wall < length / 2:
        calls = min(math.ceil(calls * length / pilot.wall), calls * 10)
    runs = [pilot] if pilot.wall > seconds / 4 else []  # A slow pilot has to count as a sample.
    if pilot.wall < seconds:
        count = int((deadline - time.perf_counter()) / pilot.wall)
        runs.append(_run(fn, device, tick, calls, max(count, FEWEST_SAMPLES - len(runs)), deadline))

    # The host and the GPU work side by side, so the slower one sets the pace. Some drivers hold
    # the host back while they are busy, and then only the pilot shows that the GPU is slower.
    is_plainly_gpu = bool(runs[-1].gpu) and (pilot.gpu_lag > 2 or runs[-1].gpu_lag > 1.2)
    by_gpu = [bool(run.gpu) and (is_plainly_gpu or run.gpu_lag > 1.02) for run in runs]
    samples = np.concatenate(
        [r.gpu if gpu else r.host for r, gpu in zip(runs, by_gpu, strict=True)]
    )
    low, median, high = np.percentile(samples / calls, [25, 50, 75]).tolist()
    kernel_time = median if is_plainly_gpu else None
    if tick and not is_plainly_gpu and median < max(seconds, _SHORTEST_SAMPLE) / 4:
        kernel_time = _kernel_time(fn, min(calls, _KERNEL_SAMPLES))
    return Timing(
        median,
        low,
        high,
        "gpu" if by_gpu[-1] else "wall",
        device.name if device else HOST,
        bool(device and device.is_software),
        len(samples),
        calls,
        max(first.seconds - median, 0.0) if first.compiled else 0.0,
        kernel_time and min(kernel_time, median),
    )


class _Run(NamedTuple):
    """Samples by the host's clock and, if its timestamps are good, by the GPU's."""

    host: list[float]
    gpu: list[float]
    wall: float

    @property
    def gpu_lag(self) -> float:
        """How many times longer the GPU took. It is about 1 if the GPU waits for the host."""
        return float(np.median(self.gpu) / np.median(self.host)) if self.gpu else 0.0


def _run(
    fn: Callable[[], Any],
    device: Device | None,
    tick: float | None,
    calls: int,
    count: int,
    deadline: float = math.inf,
) -> _Run:
    """Take `count` samples of `calls` calls each, or just a few if they overrun the deadline.

    With timestamps the host never waits between samples, so the GPU has no gap to fill. Only the
    wall clock needs each sample to be finished.
    """
    stamps = Stamps(device) if device and tick else None
    if stamps:
        stamps.mark()  # Submitted with the first launches, so no idle time is counted.

    def finish() -> None:
        if stamps:
            stamps.mark()
            submit(device)
        else:
            wait(device)

    start = time.perf_counter()
    host = laps(fn, finish, calls, count, deadline)
    wait(device)
    wall = max(time.perf_counter() - start, INSTANT)
    if not (stamps and tick):
        return _Run(host.tolist(), [], wall)
    gpu = np.diff(stamps.ticks()) * tick
    if not keeps_time(gpu, host, wall):
        return _Run([wall], [], wall) if count == 1 else _run(fn, device, None, calls, len(host))
    return _Run(host.tolist(), gpu.tolist(), wall)


def keeps_time(gpu: np.ndarray, host: np.ndarray, wall: float) -> bool:
    """Whether the GPU's samples fill the time on the wall, but for the host's head start."""
    return bool((gpu > 0).all() and 0.8 * wall - host[0] - _WAKE_UP <= gpu.sum() <= 1.05 * wall)


def _kernel_time(fn: Callable[[], Any], calls: int) -> float | None:
    totals = [time_launches(fn).seconds for _ in range(calls)]
    return float(np.median(totals)) or None
