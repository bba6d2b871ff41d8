"""What the checker keeps of each launch."""

from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import astuple, dataclass, field
from typing import Any, TypeVar

import numpy as np

from gpulab.checker.batch import Grid, Invocation
from gpulab.checker.findings import Finding
from gpulab.checker.traffic import Counts
from gpulab.checker.work import Balance, LineWork, Work
from gpulab.wgsl.layout import Type
from gpulab.wgsl.template import Origin, Source

Measure = TypeVar("Measure", Counts, LineWork)


@dataclass(frozen=True)
class Printed:
    """What one invocation held when it passed a `// @print`, by the expressions written there."""

    origin: Origin
    invocation: Invocation
    values: dict[str, Any]


@dataclass(frozen=True, eq=False)
class Access:
    """One load or store of storage or workgroup memory, by many invocations at once.

    The arrays have an entry for each invocation: its workgroup's number, its
    `local_invocation_index`, the barriers it had passed, and the first of the `width` elements it
    touched, counted as in a flat tensor.
    """

    variable: str
    is_store: bool
    origin: Origin
    group: np.ndarray
    local: np.ndarray
    phase: np.ndarray
    element: np.ndarray
    width: int


@dataclass(frozen=True, eq=False)
class Barrier:
    """One barrier. `present` has a row for each of `groups`, which marks the threads that came."""

    origin: Origin
    groups: np.ndarray
    present: np.ndarray


@dataclass(frozen=True)
class Variable:
    """A variable in the "storage" or "workgroup" `space`, with elements of `itemsize` bytes."""

    space: str
    shape: tuple[int, ...]
    itemsize: int
    type: Type


@dataclass(eq=False)
class LaunchRecord:
    """One simulated launch. `events` and `variables` are filled only with `trace=True`.

    `events` are in order, with each finding just before the access or barrier that revealed it.
    `findings` are those that this launch was the first to show. If it has any and was not traced,
    `replay(workgroups)` runs it again from the same inputs, and traces those workgroups.

    `printed` holds the first of the `print_count` rows that its prints made. `repeated` is the
    part of the counts that comes from loads which a compiler would merge with earlier ones.
    """

    name: str
    source: Source = field(repr=False)
    grid: Grid
    counts_by_line: dict[Origin, Counts] = field(
        default_factory=lambda: defaultdict(Counts), repr=False
    )
    repeated: Counts = field(default_factory=Counts, repr=False)
    work_by_line: dict[Origin, LineWork] = field(default_factory=dict, repr=False)
    span: int = field(default=0, repr=False)
    local_bytes: int = field(default=0, repr=False)  # Of one thread's own arrays and structs.
    workgroup_bytes: int = field(default=0, repr=False)
    balance: Balance = field(default_factory=Balance, repr=False)
    printed: list[Printed] = field(default_factory=list, repr=False)
    print_count: int = field(default=0, repr=False)
    events: list[Access | Barrier | Finding] = field(default_factory=list, repr=False)
    variables: dict[str, Variable] = field(default_factory=dict, repr=False)
    findings: list[Finding] = field(default_factory=list, repr=False)
    replay: Callable[[Collection[int]], "LaunchRecord"] | None = field(default=None, repr=False)

    def __getstate__(self) -> dict[str, Any]:
        """A pickled record cannot be replayed, since its tensors stay with their device."""
        return vars(self) | {"replay": None}

    @property
    def accesses(self) -> list[Access]:
        """The loads and stores that were traced, in order."""
        return [event for event in self.events if isinstance(event, Access)]

    @property
    def counts(self) -> Counts:
        """The counts of all its lines together."""
        return sum(self.counts_by_line.values(), Counts())

    @property
    def merged_counts(self) -> Counts:
        """The counts that are left once a compiler has merged the repeated loads."""
        pairs = zip(astuple(self.counts), astuple(self.repeated), strict=True)
        return Counts(*(written - repeated for written, repeated in pairs))

    @property
    def work(self) -> Work:
        """The work of all its lines together, with its span."""
        total = sum(self.work_by_line.values(), LineWork())
        return Work(total.flops, total.instructions, total.active_lanes, self.span)


def counts_by_line(launches: list[LaunchRecord]) -> dict[Origin, Counts]:
    """The counts of each line, added up over `launches`, in the order of the source."""
    return _add_by_line([launch.counts_by_line for launch in launches], Counts)


def work_by_line(launches: list[LaunchRecord]) -> dict[Origin, LineWork]:
    """The work of each line, added up over `launches`, in the order of the source."""
    return _add_by_line([launch.work_by_line for launch in launches], LineWork)


def in_source_order(origin: Origin) -> tuple[str, int]:
    """A key that sorts a kernel's own lines first, and then those of each file it includes."""
    return origin.file or "", origin.line


def _add_by_line(parts: list[dict[Origin, Measure]], zero: type[Measure]) -> dict[Origin, Measure]:
    totals: dict[Origin, Measure] = defaultdict(zero)
    for part in parts:
        for origin, measure in part.items():
            totals[origin] += measure
    return {origin: totals[origin] for origin in sorted(totals, key=in_source_order)}
