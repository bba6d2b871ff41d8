"""Choosing a problem's size from a quick measurement of the device.

A size that suits an H100 keeps a laptop's GPU busy for seconds, and Windows and macOS then reset
it. So every lesson, sweep and benchmark says what its work costs on an H100, and asks here.
"""

from collections.abc import Callable, Sequence
from contextvars import Context
from functools import cache, partial

from gpulab.core.creation import ones
from gpulab.core.functions import matmul
from gpulab.drivers.budgets import SMALL_BATCH_BYTES
from gpulab.errors import ArgumentError
from gpulab.perf.stopwatch import laps
from gpulab.runtime.device import Device, device
from gpulab.runtime.encoder import Encoder

__all__ = ["device_speed", "fitting_size", "measure_speed"]

LONGEST_SECONDS = 0.2

_H100_FLOPS = 3.06e12  # Of the tiled rung with tiles of 16, as docs/performance.md has it.
_SIDES = (32, 64, 128, 256, 512, 1024, 2048)
_LONG_ENOUGH = 0.005  # Seconds. A wait adds up to a millisecond on a Mac.
# A card this fast gets the largest sizes, as an H100 does, so that their figures compare.
_FULL_SPEED = 1 / 4
# A device this slow is a CPU, to which a GPU's times do not scale. It gets the smallest sizes.
_NO_GPU_SPEED = 1 / 1000
_SLOW_CARD_SPEED = 1 / 20  # Below this a card gets the short batches of an integrated GPU.


def fitting_size(
    sizes: Sequence[int], *, h100_seconds: float, power: float = 1, speed: float | None = None
) -> int:
    """The largest of `sizes` at which the slowest launch takes at most 0.2 s, or else the smallest.

    That launch takes `h100_seconds` on an H100 at the largest size, and grows as size ** `power`.
    `speed` is a GPU's speed as a share of an H100's. By default the current device's is measured.

    >>> side = fitting_size([128, 512, 1024], h100_seconds=0.013, power=3)
    """
    if not sizes or min(sizes) <= 0:
        raise ArgumentError(f"fitting_size needs one or more sizes above 0, not {sizes!r}.")
    speed = device_speed() if speed is None else speed
    largest = max(sizes)
    if speed >= _FULL_SPEED:
        return largest
    if speed < _NO_GPU_SPEED:
        return min(sizes)
    allowed = LONGEST_SECONDS * speed  # In an H100's seconds.
    fitting = [size for size in sizes if h100_seconds * (size / largest) ** power <= allowed]
    return max(fitting, default=min(sizes))


def benchmark_size(
    quick: bool, smallest: int, largest: int, h100_seconds: float, power: float = 1
) -> int:
    """`smallest` for a quick run, and otherwise `fitting_size` of its doublings up to `largest`."""
    sizes = [smallest << step for step in range((largest // smallest).bit_length())]
    return smallest if quick else fitting_size(sizes, h100_seconds=h100_seconds, power=power)


def device_speed() -> float:
    """The current device's speed as a share of an H100's. It is measured once."""
    # In a context of its own, so that `gl.check` or `gl.profile` around the caller cannot step in.
    return Context().run(_speed_of, device())


def measure_speed(product_seconds: Callable[[int], float]) -> float:
    """A GPU's speed, given a way to time its tiled matmul of two square matrices, by their side.

    Sides grow until a product lasts long enough to tell. That kernel is like the lessons' own: it
    waits at barriers and for memory. A pure run of arithmetic would flatter a software adapter.
    """
    for side in _SIDES:
        if (seconds := product_seconds(side)) >= _LONG_ENOUGH:
            break
    return 2 * side**3 / seconds / _H100_FLOPS


@cache
def _speed_of(on: Device) -> float:
    speed = measure_speed(partial(_product_seconds, on))
    if speed < _SLOW_CARD_SPEED:
        on.queue.add(Encoder.limit_batches, SMALL_BATCH_BYTES)
    return speed


def _product_seconds(on: Device, side: int) -> float:
    """The best of a few, since the first may compile, and a busy host may wake up late."""
    x = ones((side, side), device=on)
    return float(laps(lambda: matmul(x, x, kernel="tiled", tile=16), on.queue.wait, 1, 4).min())
