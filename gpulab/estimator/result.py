"""What `estimate` returns, and how it is shown."""

from dataclasses import dataclass, field, replace

from gpulab.display import html
from gpulab.display.colours import Colour
from gpulab.display.units import format_time
from gpulab.estimator import model
from gpulab.estimator.advice import Advice, advise
from gpulab.estimator.card import Card
from gpulab.estimator.model import RESOURCES, Occupancy, Use
from gpulab.runtime.commands import Dispatch
from gpulab.wgsl.names import resolve_names

# What a kernel waits for, in words.
WAITS_FOR = {
    "memory": "main memory",
    "sectors": "sectors through the cache",
    "workgroup memory": "workgroup memory",
    "arithmetic": "arithmetic",
    "atomics": "atomics",
    "latency": "latency",
    "scheduling": "starting workgroups",
}
_LEAST_SAVING = 0.05  # Advice must save this share of the whole function's time.
_BAR_CHARACTERS, _BAR_PIXELS, _KERNELS_SHOWN = 30, 260, 8


@dataclass(frozen=True)
class LaunchEstimate:
    """One launch: its `seconds`, and the `times` that each resource needs for it.

    `busiest` is the `bound` that it would have if launching took no time.
    """

    name: str
    seconds: float
    times: dict[str, float]
    busiest: str
    occupancy: Occupancy | None = None
    advice: list[Advice] = field(default_factory=list, repr=False)

    @property
    def bound(self) -> str:
        return max(self.times, key=lambda resource: self.times[resource])


def of_launch(launch: Dispatch, use: Use, card: Card) -> LaunchEstimate:
    entry_point = resolve_names(launch.source.text).module[launch.program.interface.entry_point]
    size = getattr(entry_point, "attributes", {})["workgroup_size"][0]
    advice = advise(launch.name, use, card, launch.source.origin(size.line))
    return _timed(launch.name, model.times(use, card), card, model.occupancy(use, card), advice)


def of_transfer(name: str, nbytes: int, card: Card) -> LaunchEstimate:
    """A copy or a fill, which moves so many bytes and does nothing else."""
    times = dict.fromkeys(RESOURCES, 0.0) | {"memory": nbytes / card.rates["memory_bytes"]}
    return _timed(name, times, card, None, [])


def _timed(
    name: str, times: dict[str, float], card: Card, resident: Occupancy | None, advice: list[Advice]
) -> LaunchEstimate:
    launch = card.latencies["launch"]
    # A kernel that is shorter than its launch waits for nothing so much as for starting.
    shown = times | {"scheduling": max(times["scheduling"], launch)}
    busiest = max(times, key=lambda resource: times[resource])
    return LaunchEstimate(name, launch + times[busiest], shown, busiest, resident, advice)


@dataclass(frozen=True, repr=False)
class Estimate:
    """The time that a function's `launches` would take on the GPU that `card` describes.

    `notes` say where the estimate had to guess.
    """

    card: Card
    launches: list[LaunchEstimate]
    notes: list[str]

    @property
    def seconds(self) -> float:
        """The GPU's time, without Python's and without transfers to or from the host."""
        return sum(launch.seconds for launch in self.launches)

    @property
    def times(self) -> dict[str, float]:
        """The seconds that each resource needs, added up over the launches."""
        return {name: sum(launch.times[name] for launch in self.launches) for name in RESOURCES}

    @property
    def bound(self) -> str:
        """The resource that the launches spend the most time waiting for."""
        return max(
            RESOURCES, key=lambda name: sum(x.seconds for x in self.launches if x.bound == name)
        )

    @property
    def is_mostly_launching(self) -> bool:
        """Whether the kernels are so short that launching them takes longer than running them."""
        return self.bound == "scheduling" and self.seconds < 2 * self._launching

    @property
    def _launching(self) -> float:
        return len(self.launches) * self.card.latencies["launch"]

    @property
    def waiting(self) -> str:
        """The `bound` in words, such as "waiting for main memory"."""
        if self.is_mostly_launching:
            longest = max(self.launches, key=lambda launch: launch.seconds)
            return f"mostly for launching, then for {WAITS_FOR[longest.busiest]}"
        if self.bound == "scheduling":
            return "waiting for workgroups to start"
        return f"waiting for {WAITS_FOR[self.bound]}"

    @property
    def occupancy(self) -> Occupancy | None:
        """That of the longest kernel, or None if there were only copies."""
        kernels = [launch for launch in self.launches if launch.occupancy]
        return max(kernels, key=lambda launch: launch.seconds).occupancy if kernels else None

    @property
    def advice(self) -> list[Advice]:
        """The changes that would gain much, with the worst fault first."""
        merged: dict[tuple[str, str], Advice] = {}
        for launch in self.launches:
            for advice in launch.advice:
                key = advice.kernel, advice.message
                saved = merged[key].seconds if key in merged else 0
                merged[key] = replace(advice, seconds=advice.seconds + saved)
        worthwhile = [x for x in merged.values() if x.seconds >= _LEAST_SAVING * self.seconds]
        return sorted(worthwhile, key=lambda advice: -advice.seconds)

    def __float__(self) -> float:
        return self.seconds

    def __repr__(self) -> str:
        longest = max(self.times.values())
        bars = [
            f"  {WAITS_FOR[name]:26}{rough_time(seconds):>9} "
            + "█" * round(_BAR_CHARACTERS * seconds / longest)
            for name, seconds in self.times.items()
        ]
        kernels = [f"  {name:26}{time:>9} {waits}" for name, time, waits in self._kernels()]
        lines = [" ".join(self._headline()), *bars, self._facts(), *kernels, *self._remarks()]
        return "\n".join(line.rstrip() for line in lines)

    def _repr_html_(self) -> str:
        longest = max(self.times.values())

        def bar(name: str, seconds: float) -> list[html.Content]:
            colour = Colour.PURPLE if name == self.bound else Colour.GREY
            width = f"width:{_BAR_PIXELS * seconds / longest:.0f}px;height:11px;margin-top:4px"
            label = html.bold(WAITS_FOR[name]) if name == self.bound else WAITS_FOR[name]
            return [
                label,
                rough_time(seconds),
                html.tag("div", style=f"{width};background:{colour}"),
            ]

        columns = (html.LEFT, html.RIGHT, html.LEFT)
        bars = html.table([bar(*item) for item in self.times.items()], columns)
        kernels = html.table(rows, columns) if (rows := self._kernels()) else None
        lead, rest = self._headline()
        return html.notice(
            Colour.PURPLE,
            html.paragraph(rest, lead),
            html.side_by_side(bars, kernels),
            html.dim(self._facts()),
            [html.paragraph(remark) for remark in self._remarks()],
        )

    def _headline(self) -> tuple[str, str]:
        return (
            f"Estimate: about {rough_time(self.seconds)}",
            f"on {self.card.name}, {self.waiting}.",
        )

    def _facts(self) -> str:
        count, launch = len(self.launches), rough_time(self.card.latencies["launch"])
        method, whose = f"the longest bar, and {launch} for the launch", "Occupancy"
        if count > 1:
            method = f"for each of {count} launches, its longest bar and {launch}"
            whose = "The longest kernel's occupancy"
        occupancy = f" {whose} is {self.occupancy}." if self.occupancy else ""
        is_cached = self.times["sectors"] and not self.times["memory"]
        cached = " The data fits in the cache, so main memory is idle." if is_cached else ""
        return f"A model, not a measurement: {method}.{occupancy}{cached}"

    def _kernels(self) -> list[tuple[str, str, str]]:
        """If there are several launches, the time of each kernel and what it waits for."""
        by_name: dict[str, list[LaunchEstimate]] = {}
        for launch in self.launches if len(self.launches) > 1 else ():
            by_name.setdefault(launch.name, []).append(launch)
        parts = {name: Estimate(self.card, each, []) for name, each in by_name.items()}
        longest = sorted(parts.items(), key=lambda item: -item[1].seconds)[:_KERNELS_SHOWN]
        return [(name, rough_time(part.seconds), WAITS_FOR[part.bound]) for name, part in longest]

    def _remarks(self) -> list[str]:
        is_alone = len({launch.name for launch in self.launches}) == 1
        advice = [
            f"{x.message[0].upper()}{x.message[1:]}."
            if is_alone
            else f"In {x.kernel}, {x.message}."
            for x in self.advice
        ]
        return advice + self.notes


def rough_time(seconds: float) -> str:
    """Two digits are as many as a model can claim."""
    return format_time(float(f"{seconds:.2g}")) if seconds else "0"
