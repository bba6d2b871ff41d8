"""What the batches of one launch share: its options, its record and its findings."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from gpulab.checker.budget import Budget, Meter
from gpulab.checker.findings import Finding
from gpulab.checker.record import LaunchRecord
from gpulab.checker.undefined import Undefined
from gpulab.checker.work import LineWork
from gpulab.wgsl.template import Origin

AtomicOrder = Literal["forward", "reverse"] | int


@dataclass(frozen=True)
class Options:
    """The keywords of `check`."""

    subgroup_size: int = 32
    budget: Budget = field(default_factory=Budget)
    trace: bool = False
    atomic_order: AtomicOrder = "forward"


class Journal:
    """Where the batches of one launch put what they see. All launches share `findings`."""

    def __init__(
        self, record: LaunchRecord, options: Options, findings: dict[object, Finding]
    ) -> None:
        self.record, self.options, self.findings = record, options, findings
        self.meter = Meter(record.name, options.budget)
        self.undefined = Undefined()
        self.traced = 0
        self.traced_groups: np.ndarray | None = None  # Set to trace only these workgroups.
        order = options.atomic_order
        self._random = None if isinstance(order, str) else np.random.default_rng(order)
        self._origins: dict[int, Origin] = {}

    def origin(self, line: int) -> Origin:
        """Where a line of the rendered source was written."""
        if line not in self._origins:
            self._origins[line] = self.record.source.origin(line)
        return self._origins[line]

    def work(self, line: int) -> LineWork:
        """The work so far of the line that this rendered line came from."""
        return self.record.work_by_line.setdefault(self.origin(line), LineWork())

    def in_order(self, count: int) -> np.ndarray:
        """The numbers below `count`, in the order in which such workgroups or lanes have a turn."""
        if self._random is not None:
            return self._random.permutation(count)
        return np.arange(count)[:: -1 if self.options.atomic_order == "reverse" else 1]

    def found(
        self, kind: str, variable: str, lines: list[int], count: int, first: Callable[[], Finding]
    ) -> None:
        """Add `count` to the finding of this kind and place; `first` describes a new one."""
        key = (self.record.name, kind, variable, frozenset(map(self.origin, lines)))
        if key not in self.findings:
            self.findings[key] = finding = first()
            finding.kernel = self.record.name
            self.record.findings.append(finding)
            if self.options.trace:
                self.record.events.append(finding)
        self.findings[key].count += count
