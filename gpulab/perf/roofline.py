"""The roofline: no kernel outruns the device's memory or its arithmetic, and both are measured."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gpulab.core.creation import empty, randn
from gpulab.display.style import SERIES, Colour, Plot, literal, styled
from gpulab.display.units import format_rate, rate_unit
from gpulab.drivers.budgets import MIB
from gpulab.errors import ArgumentError, DeviceError
from gpulab.perf.sizing import fitting_size
from gpulab.perf.timing import Timing, bench, describe_device, require_seconds
from gpulab.runtime.device import device
from gpulab.runtime.kernel import builtin

__all__ = ["Roofline", "measure_roofline"]

_WORKGROUP = 256
_CHAINS, _STEPS = 8, 16  # One iteration of fma.wgsl does _STEPS multiply-adds on _CHAINS vec4s.
_FMA_SECONDS, _MOST_TURNS = 0.01, 4096

Work = tuple[float, float, float | Timing]  # A kernel's FLOPs, bytes and seconds.


@dataclass(frozen=True)
class Roofline:
    """A device's `bandwidth` in bytes read and written a second, and its float32 `flops`."""

    bandwidth: float
    flops: float
    device: str
    is_software: bool

    @property
    def ridge(self) -> float:
        """The FLOPs per byte at which the limit changes from memory to arithmetic."""
        return self.flops / self.bandwidth

    def shortest_time(self, flops: float, bytes: float) -> float:
        """The seconds that this much work takes at best."""
        return max(flops / self.flops, bytes / self.bandwidth)

    def plot(self, kernels: Mapping[str, Work] | None = None, ax: Axes | None = None) -> Figure:
        """Draw the roof, and under it each of `kernels`: {name: (flops, bytes, seconds)}."""
        points = {name: _point(name, work) for name, work in (kernels or {}).items()}
        with styled():
            ax = ax or Plot((6.8, 3.4), layout="constrained").subplots()
            self._draw(ax, points)
        figure: Any = ax.figure
        return figure

    def _draw(self, ax: Axes, points: dict[str, tuple[float, float]]) -> None:
        size, unit = rate_unit(self.flops, "FLOP")
        intensities = [self.ridge / 30, self.ridge * 10, *(x for x, _ in points.values())]
        xs = np.array([min(intensities) / 2, self.ridge, max(intensities) * 2])
        roof = np.minimum(xs * self.bandwidth, self.flops) / size
        ax.loglog(xs, roof, color=Colour.INK)
        words: Any = {"xytext": (0, 4), "textcoords": "offset points", "ha": "right"}
        ax.annotate(f"FMA {format_rate(self.flops, 'FLOP')}", (xs[2], roof[2]), **words)
        middle = np.sqrt(xs[0] * xs[1]), np.sqrt(roof[0] * roof[1])
        ax.annotate(f"copy {format_rate(self.bandwidth, 'B')} ", middle, **words)
        for number, (name, (x, rate)) in enumerate(points.items()):
            share = rate / min(x * self.bandwidth, self.flops)
            marker, colour = "osD^vPX"[number % 7], SERIES[number % len(SERIES)]
            ax.plot(x, rate / size, marker, color=colour, label=literal(f"{name}: {share:.0%}"))
        if points:
            ax.legend(title="share of the roof", loc="upper left", bbox_to_anchor=(1, 1))
        ax.set(xlabel="arithmetic intensity (FLOP per byte)", ylabel=f"arithmetic ({unit})")
        ax.set_title(literal(f"Roofline of {describe_device(self.device, self.is_software)}"))
        ax.margins(x=0, y=0.12)
        ax.grid()
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_major_formatter("{x:g}")
            axis.set_minor_formatter("")

    def __repr__(self) -> str:
        return (
            f"Copy {format_rate(self.bandwidth, 'B')}, FMA {format_rate(self.flops, 'FLOP')}, "
            f"ridge {self.ridge:.3g} FLOP/B, on {describe_device(self.device, self.is_software)}"
        )


def measure_roofline(*, seconds: float = 0.25) -> Roofline:
    """Time a copy and a run of multiply-adds on the current device, for about `seconds` each."""
    require_seconds("measure_roofline", seconds)
    current = device()
    return Roofline(_bandwidth(seconds), _flops(seconds), current.name, current.is_software)


def _bandwidth(seconds: float) -> float:
    """The buffers are several times the size of a GPU's cache."""
    current = device()
    nbytes = fitting_size([16, 128, 512], h100_seconds=0.00035) * MIB
    nbytes = min(nbytes, current.limits["max-storage-buffer-binding-size"] // MIB * MIB)
    count = nbytes // 4
    x, y = randn(count, seed=0), empty(count)  # Some GPUs compress constant data.
    copy, width = builtin("roofline/copy"), MIB // 16
    timing = bench(lambda: copy(x, y, threads=(width, nbytes // MIB)), seconds=seconds)
    _confirm("copy", y[-1024:].numpy(), x[-1024:].numpy())
    return 2 * nbytes / (timing.kernel_time or timing.median)


def _flops(seconds: float) -> float:
    threads = _WORKGROUP * fitting_size([64, 4096], h100_seconds=0.00014)
    kernel, y = builtin("roofline/fma", chains=_CHAINS, steps=_STEPS), empty(threads)

    def time(turns: int, seconds: float) -> float:
        timing = bench(
            lambda: kernel(y, turns=turns, factor=1.0, term=1.0, threads=threads), seconds=seconds
        )
        return timing.kernel_time or timing.median

    # The kernel must far outlast its launch, yet end before a slow GPU's watchdog stops it.
    turns = int(np.clip(4 * _FMA_SECONDS / time(4, 0.0), 8, _MOST_TURNS))
    taken = time(turns, seconds)
    values = 4 * _CHAINS
    _confirm("fma", y[:4].numpy(), sum(range(values)) + values * (np.arange(4) + turns * _STEPS))
    return 2 * threads * values * _STEPS * turns / taken


def _confirm(name: str, got: np.ndarray, want: np.ndarray) -> None:
    if not np.array_equal(got, want):
        raise DeviceError(
            f"The roofline's {name} kernel gave a wrong result on {device().name}, so its time "
            "means nothing. `gpulab doctor` tests the adapter."
        )


def _point(name: str, work: Any) -> tuple[float, float]:
    """A kernel's FLOPs per byte and per second."""
    try:
        flops, nbytes, seconds = map(float, work)
        if all(0 < value < np.inf for value in (flops, nbytes, seconds)):
            return flops / nbytes, flops / seconds
    except (TypeError, ValueError):
        pass
    raise ArgumentError(f"Roofline.plot: {name} needs (flops, bytes, seconds) above 0, not {work}.")
