"""What the checker keeps of each launch."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gpulab.checker.batch import Grid, Invocation
from gpulab.checker.traffic import Counts
from gpulab.wgsl.template import Origin, Source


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


@dataclass(frozen=True)
class Variable:
    """A variable in the "storage" or "workgroup" `space`, with elements of `itemsize` bytes."""

    space: str
    shape: tuple[int, ...]
    itemsize: int


@dataclass(eq=False)
class LaunchRecord:
    """One simulated launch. `accesses` and `variables` are filled only with `trace=True`.

    `printed` holds the first of the `print_count` rows that its prints made.
    """

    name: str
    source: Source = field(repr=False)
    grid: Grid
    counts_by_line: dict[Origin, Counts] = field(
        default_factory=lambda: defaultdict(Counts), repr=False
    )
    printed: list[Printed] = field(default_factory=list, repr=False)
    print_count: int = field(default=0, repr=False)
    accesses: list[Access] = field(default_factory=list, repr=False)
    variables: dict[str, Variable] = field(default_factory=dict, repr=False)

    @property
    def counts(self) -> Counts:
        """The counts of all its lines together."""
        return sum(self.counts_by_line.values(), Counts())


def counts_by_line(launches: list[LaunchRecord]) -> dict[Origin, Counts]:
    """The counts of each line, added up over `launches`, in the order of the source."""
    totals: dict[Origin, Counts] = defaultdict(Counts)
    for launch in launches:
        for origin, counts in launch.counts_by_line.items():
            totals[origin] += counts
    return dict(sorted(totals.items(), key=lambda item: (item[0].file or "", item[0].line)))
