"""`profile`: which kernels a function's time goes to."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from matplotlib.figure import Figure

from gpulab.display.style import Colour, Plot, literal, styled
from gpulab.display.tables import Table, html_table, text_table
from gpulab.display.units import format_time, three_digits, time_unit
from gpulab.perf.clock import time_launches
from gpulab.perf.timing import (
    HOST,
    describe_clock,
    describe_device,
    first_call,
    require_function,
)
from gpulab.words import counted

__all__ = ["KernelTime", "Profile", "profile"]


class KernelTime(NamedTuple):
    """All the launches of the kernels with one name."""

    name: str
    launches: int
    seconds: float


@dataclass(repr=False)
class Profile:
    """One call's kernels as `rows`, the slowest first, and what the call returned."""

    rows: list[KernelTime]
    clock: str
    device: str
    is_software: bool
    result: Any

    @property
    def seconds(self) -> float:
        """The time in all the kernels. Copies, transfers and Python are not in it."""
        return sum(row.seconds for row in self.rows)

    @property
    def launches(self) -> int:
        """How many launches there were."""
        return sum(row.launches for row in self.rows)

    def plot(self, most: int = 12) -> Figure:
        """A bar for each kernel. Past `most` bars, the quickest kernels share the last."""
        rows, rest = self.rows[: max(most, 1) - 1], self.rows[max(most, 1) - 1 :]
        if len(rest) > 1:
            totals = sum(row.launches for row in rest), sum(row.seconds for row in rest)
            rest = [KernelTime(f"{len(rest)} others", *totals)]
        rows += rest
        size, unit = time_unit(max((row.seconds for row in rows), default=1e-3))
        with styled():
            figure = Plot((6.4, 1.1 + 0.22 * len(rows)), layout="constrained")
            ax, values = figure.subplots(), [row.seconds / size for row in rows]
            bars = ax.barh(range(len(rows)), values, color=Colour.BLUE)
            ax.bar_label(bars, [three_digits(value) for value in values], padding=3)
            ax.set_yticks(range(len(rows)), [literal(f"{r.name} ×{r.launches}") for r in rows])
            ax.set_xlabel(f"time ({unit})")
            ax.margins(x=0.1, y=0.02)
            ax.invert_yaxis()
            figure.suptitle(literal(self._caption()), size=8.5, wrap=True)
        return figure

    def _caption(self) -> str:
        if not self.rows:
            return "No kernel was launched."
        return (
            f"{format_time(self.seconds)} in {counted(self.launches, 'launch', 'launches')} "
            f"({describe_clock(self.clock)}) on {describe_device(self.device, self.is_software)}"
        )

    def _table(self) -> Table:
        table, total = [["time", "share", "launches", "each", "kernel"]], self.seconds or 1.0
        for name, count, seconds in self.rows:
            share, each = f"{seconds / total:.0%}", format_time(seconds / count)
            table.append([format_time(seconds), share, f"{count:,}", each, name])
        return table

    def __repr__(self) -> str:
        return text_table(self._caption(), self._table())

    def _repr_html_(self) -> str:
        return html_table(self._caption(), self._table())


def profile(fn: Callable[[], Any], *, warm_up: bool = True) -> Profile:
    """Time each launch of one call of `fn`, and add the times up by kernel.

    `fn` is called once before that, so that compiling does not count, unless `warm_up` is False.

    >>> profile(step).rows[0].name
    """
    require_function("profile", fn)
    if warm_up:
        first_call(fn)
    timed = time_launches(fn)
    by_name = defaultdict(list)
    for name, seconds in timed.launches:
        by_name[name].append(seconds)
    rows = [KernelTime(name, len(times), sum(times)) for name, times in by_name.items()]
    rows.sort(key=lambda row: -row.seconds)
    device = timed.device
    is_software = bool(device and device.is_software)
    return Profile(rows, timed.clock, device.name if device else HOST, is_software, timed.result)
