"""What the judge decided, and the evidence for it."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from gpulab.checker import Finding, Report
from gpulab.course.judging.arithmetic import spell
from gpulab.course.judging.problem import Case

Outcome = Literal["passed", "failed", "not solved yet", "cannot judge here"]

_NOT_FINITE = (
    " Look for an overflow, a division by 0, sqrt() or pow() of a negative number, or a read of "
    "an element that nothing has written."
)


def number(value: np.number, digits: int = 6) -> str:
    """A whole number in full, or a float to so many digits, with no sign on its zero."""
    return f"{value:z.{digits}g}" if isinstance(value, np.floating) else str(value)


@dataclass(frozen=True)
class Trial:
    """One case in the simulator. `subgroup_size` is None if it cannot matter."""

    case: Case
    report: Report
    subgroup_size: int | None

    @property
    def grid(self) -> str:
        """What was launched, in words."""
        grid = self.report.launches[0].grid
        groups, size = (
            " × ".join(map(str, sides)).removesuffix(" × 1").removesuffix(" × 1")
            for sides in (grid.workgroups, grid.workgroup_size)
        )
        return f"{groups} {'workgroups' if grid.groups > 1 else 'workgroup'} of {size} threads"

    def __str__(self) -> str:
        subgroups = f", with subgroups of {self.subgroup_size}" if self.subgroup_size else ""
        return spell(self.case.sizes) + subgroups


@dataclass(frozen=True)
class Mismatch:
    """A buffer that ended with wrong values. `wrong` and `unwritten` are masks over it.

    `writer` names the thread and the line that last wrote the first wrong element, if any did.
    """

    trial: Trial
    buffer: str
    expected: np.ndarray
    got: np.ndarray
    wrong: np.ndarray
    unwritten: np.ndarray
    writer: str | None

    @property
    def first(self) -> tuple[int, ...]:
        """The index of the first wrong element."""
        return tuple(np.argwhere(self.wrong)[0].tolist())

    def __str__(self) -> str:
        name, first = self.buffer, self.first
        if name not in self.trial.case.expected:
            return f"At {self.trial}, the input `{name}` was changed. Leave it as it is."
        wrong, missing = int(self.wrong.sum()), int(self.unwritten.sum())
        if missing == self.wrong.size:
            return f"At {self.trial}, `{name}` was never written."
        extent = f"in {wrong:,} of its {self.wrong.size:,} elements"
        cell = f"`{name}[{', '.join(map(str, first))}]`"
        if missing == wrong:
            return (
                f"At {self.trial}, `{name}` was never written {extent}, starting with {cell}. "
                f"The grid was {self.trial.grid}."
            )
        actual = "was never written" if self.unwritten[first] else f"is {number(self.got[first])}"
        writer = f", written by {self.writer}" if self.writer else ""
        overflowed = not (self.unwritten[first] or np.isfinite(self.got[first]))
        return (
            f"At {self.trial}, `{name}` is wrong {extent}. {cell} should be "
            f"{number(self.expected[first])} but {actual}{writer}."
        ) + (_NOT_FINITE if overflowed else "")


@dataclass(frozen=True)
class Cost:
    """How much of one `measure`, such as "global_loads", an answer used, and the budget's limit."""

    measure: str
    used: int
    limit: int

    @property
    def ok(self) -> bool:
        """Whether it is within the limit."""
        return self.used <= self.limit

    @property
    def label(self) -> str:
        """The measure in words."""
        return self.measure.replace("_", " ")


@dataclass(frozen=True, repr=False)
class Verdict:
    """The judgement on one answer.

    `values`, `safety` and `budget` are each True, False, or None if judging did not get that far.
    `budget` is also None for an exercise that has none.
    """

    exercise: str
    outcome: Outcome
    values: bool | None = None
    safety: bool | None = None
    budget: bool | None = None
    error: str | None = None  # Why the answer could not be run.
    mismatch: Mismatch | None = None
    unsafe: Trial | None = None  # The smallest case with a finding.
    costs: list[Cost] = field(default_factory=list)
    trials: list[Trial] = field(default_factory=list)

    @property
    def passed(self) -> bool:
        """Whether the answer is right, safe and within its budget."""
        return self.outcome == "passed"

    @property
    def findings(self) -> list[Finding]:
        """What the checker found in the smallest case where it found anything."""
        return self.unsafe.report.findings if self.unsafe else []

    @property
    def reasons(self) -> list[str]:
        """Why it did not pass, as plain text. Empty if it did."""
        if self.outcome == "not solved yet":
            return ["This exercise is not solved yet."]
        if self.outcome == "cannot judge here":
            return [f"gpulab cannot judge here. {self.error}"]
        reasons = [self.error] if self.error else []
        reasons += [f"Wrong values. {self.mismatch}"] if self.mismatch else []
        reasons += [f"Unsafe at {self.unsafe}: {finding}" for finding in self.findings]
        reasons += [
            f"Over budget at {self.trials[-1]}: {cost.used:,} {cost.label}, and the limit is "
            f"{cost.limit:,}."
            for cost in self.costs
            if not cost.ok
        ]
        return reasons

    def __repr__(self) -> str:
        details = [] if self.outcome == "not solved yet" else self.reasons
        return "\n".join([f"{self.exercise}: {self.outcome}", *details])
