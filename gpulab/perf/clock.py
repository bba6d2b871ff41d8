"""The GPU's own clock: timestamps written between launches, and how long one of their ticks is."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from gpulab.perf.stopwatch import INSTANT, laps
from gpulab.runtime.commands import Copy, Dispatch
from gpulab.runtime.device import Device
from gpulab.runtime.encoder import Encoder, Range
from gpulab.runtime.kernel import builtin
from gpulab.runtime.stream import intercept, issue

_CAPACITY = 512
_CALIBRATION_SECONDS = (0.03, 0.5)  # The least and the most time spent measuring a tick.
_PRECISION = 0.01
_NANOSECOND = 1e-9
_WAITS_IN_A_LAP = 10  # A rehearsal lasts this many times as long as a wait.
_MOST_REHEARSALS = 256


class Stamps:
    """Marks in a device's queue. The GPU notes its clock when all work before a mark is done.

    A mark begins a compute pass. Where an empty pass gets no time, each is given a tiny launch.
    """

    def __init__(self, device: Device, fills_passes: bool | None = None) -> None:
        self._device = device
        self._ticks: list[int] = []
        self._pending = 0
        gpu, usage = device.gpu, "QUERY_RESOLVE|COPY_SRC"
        self._queries = device.call(lambda: gpu.create_query_set(type="timestamp", count=_CAPACITY))
        self._buffer = device.call(lambda: gpu.create_buffer(size=8 * _CAPACITY, usage=usage))
        self._filler: tuple | None = None
        if _skips_empty_passes(device) if fills_passes is None else fills_passes:
            word = device.call(lambda: gpu.create_buffer(size=4, usage="STORAGE"))
            pipeline = builtin("probe/nothing").compile(device).pipeline
            self._filler = pipeline, (Range(word, 0, 4),), [], (1, 1, 1)

    def mark(self) -> None:
        """Record a mark. It is submitted with the launches that follow it."""
        if self._pending == _CAPACITY:  # It is even, so a launch's two marks stay together.
            self._fetch()
        writes = {"query_set": self._queries, "beginning_of_pass_write_index": self._pending}
        self._device.queue.add(self._begin_pass, writes)
        self._pending += 1

    def ticks(self) -> np.ndarray:
        """Wait for every mark so far, and return each one's ticks since the first."""
        self._fetch()
        return np.array([tick - self._ticks[0] for tick in self._ticks], np.float64)

    def _fetch(self) -> None:
        count, self._pending = self._pending, 0
        if not count:
            return
        queue = self._device.queue
        queue.wait()
        queue.add(self._resolve, count)
        (data,) = queue.read([Range(self._buffer, 0, 8 * count)])
        self._ticks += data.view(np.uint64).tolist()

    def _begin_pass(self, encoder: Encoder, writes: dict[str, Any]) -> None:
        if self._filler:
            encoder.make_room()  # Now, or the filler might land in the next batch.
        encoder.begin_pass(writes)
        if self._filler:
            encoder.dispatch(*self._filler)

    def _resolve(self, encoder: Encoder, count: int) -> None:
        encoder.batch().resolve_query_set(self._queries, 0, count, self._buffer, 0)


@cache
def _skips_empty_passes(device: Device) -> bool:
    """Whether the timestamp of a pass with no launch in it is 0, as it is on Metal."""
    stamps = Stamps(device, fills_passes=False)
    for _ in range(2):
        stamps.mark()
        wait(device)
    return not stamps.ticks().any()


@cache
def tick_seconds(device: Device) -> float | None:
    """The length of a tick, or None if the device has no timestamps that keep time.

    WebGPU does not tell, so it is measured. Marks follow each other without a pause, because an
    idle GPU may stop its clock.
    """
    if "timestamp-query" not in device.features:
        return None
    stamps = Stamps(device)
    before: list[float] = []
    after: list[float] = []
    start = time.perf_counter()
    for duration in np.geomspace(*_CALIBRATION_SECONDS, num=4):
        while len(before) < 8 or time.perf_counter() - start < duration:
            before.append(time.perf_counter())
            stamps.mark()
            wait(device)
            after.append(time.perf_counter())
        bounds = tick_bounds(stamps.ticks(), np.array(before), np.array(after))
        if bounds is None:
            return None
        shortest, longest = bounds
        if longest - shortest <= 2 * _PRECISION * longest:
            is_nanosecond = shortest * (1 - 1e-3) <= _NANOSECOND <= longest * (1 + 1e-3)
            return _NANOSECOND if is_nanosecond else (shortest + longest) / 2
    return None


def tick_bounds(
    ticks: np.ndarray, before: np.ndarray, after: np.ndarray
) -> tuple[float, float] | None:
    """The shortest and longest tick that fit, if mark i fell between `before[i]` and `after[i]`.

    Every pair of marks gives both bounds. A delay on the host only loosens that pair's, so the
    tightest are right however noisy the machine is. None means that no steady clock fits.
    """
    if (np.diff(ticks) <= 0).any():
        return None
    chosen = np.unique(np.linspace(0, len(ticks) - 1, 200).astype(int))
    first, second = (chosen[side] for side in np.triu_indices(len(chosen), 1))
    elapsed = ticks[second] - ticks[first]
    shortest = float(((before[second] - after[first]) / elapsed).max())
    longest = float(((after[second] - before[first]) / elapsed).min())
    return (shortest, longest) if shortest <= longest * (1 + _PRECISION) else None


class LaunchTimes(NamedTuple):
    """A call's result, and each of its launches' names and seconds."""

    result: Any
    launches: list[tuple[str, float]]
    clock: str
    device: Device | None

    @property
    def seconds(self) -> float:
        """The time in all the launches."""
        return sum(seconds for _, seconds in self.launches)


def time_launches(fn: Callable[[], Any]) -> LaunchTimes:
    """Call `fn` with each launch between two marks, or without timestamps after a rehearsal."""
    stamps: dict[Device, Stamps] = {}
    launches: list[tuple[str, Device, float | None]] = []
    rehearsed: dict[tuple, float] = {}

    def timed(launch: Dispatch) -> None:
        device = launch.program.device
        if tick_seconds(device):
            if device not in stamps:
                stamps[device] = Stamps(device)
            marks = stamps[device]
            submit(device)  # A batch that filled up between the marks would add the host's time.
            marks.mark()
            try:
                issue(launch)
            finally:
                marks.mark()
                launches.append((launch.name, device, None))
        else:
            shapes = tuple(array.shape for array in launch.arrays.values())
            key = launch.program, launch.workgroups, shapes, *launch.uniforms.values()
            if key not in rehearsed:
                rehearsed[key] = _rehearse(launch)
            issue(launch)
            launches.append((launch.name, device, rehearsed[key]))

    result = intercept(fn, timed, Dispatch)
    spans = {}
    for device, marks in stamps.items():
        ticks = marks.ticks()  # One before each launch, and one after it.
        seconds = (ticks[1::2] - ticks[::2]).clip(0) * (tick_seconds(device) or 0)
        spans[device] = iter(seconds.tolist())
    times = [(name, next(spans[on]) if wall is None else wall) for name, on, wall in launches]
    last_device = launches[-1][1] if launches else None
    return LaunchTimes(result, times, "gpu" if stamps else "wall", last_device)


def _rehearse(launch: Dispatch) -> float:
    """A launch's seconds by the wall clock, from running it on copies of its outputs.

    A wait can take a millisecond, which is far longer than many launches. So one wait serves many
    launches, and the time that the wait and the copies take by themselves is subtracted.
    """
    outputs = {name: launch.arrays[name] for name in launch.program.outputs}
    scratch = {name: array.new() for name, array in outputs.items() if array.size}
    rehearsal = replace(launch, arrays=launch.arrays | scratch)
    queue = launch.program.device.queue

    def restore() -> None:
        for name, copy in scratch.items():
            issue(Copy(outputs[name], copy))

    def run() -> None:
        restore()
        issue(rehearsal)

    _ = launch.program.pipeline  # Compiling is no part of the time.
    queue.wait()
    lap = _WAITS_IN_A_LAP * laps(restore, queue.wait, calls=1, count=2).min()
    calls = 1
    while (whole := laps(run, queue.wait, calls, 1)[0]) < lap and calls < _MOST_REHEARSALS:
        calls *= 4
    return max(float(whole - laps(restore, queue.wait, calls, 2).min()) / calls, INSTANT)


def submit(device: Device | None) -> None:
    """Send what is recorded to the device, if there is one."""
    if device is not None:
        device.queue.submit()


def wait(device: Device | None) -> None:
    """Block until the device, if there is one, has run everything."""
    if device is not None:
        device.queue.wait()
