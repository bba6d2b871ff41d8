"""What the judge decided, and the evidence for it."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from gpulab.checker import Finding, Report
from gpulab.checker.journal import AtomicOrder
from gpulab.course.judging.arithmetic import spell
from gpulab.course.judging.case import Case
from gpulab.course.judging.measures import MEASURES

Outcome = Literal["passed", "failed", "not solved yet", "cannot judge here"]

_NOT_FINITE = (
    " Look for an overflow, a division by 0, sqrt() or pow() of a negative number, or a read of "
    "an element that nothing has written."
)
_ORDER_MATTERS = (
    " It was right when threads took their turns at the atomics in the order of their numbers, "
    "but a GPU keeps no such order."
)
_STOPPED = (
    "The simulator stopped the answer here, so check that its loops end. Its values were right at "
    "the smaller sizes."
)


def number(value: np.number, digits: int = 6, in_hex: bool = False) -> str:
    """A whole number in full, or a float to so many digits, with no sign on its zero."""
    if in_hex:
        return f"{value:#010x}"
    return f"{value:z.{digits}g}" if isinstance(value, np.floating) else str(value)


@dataclass(frozen=True)
class Trial:
    """One case in the simulator. `subgroup_size` is None if it cannot matter."""

    case: Case
    report: Report
    subgroup_size: int | None
    atomic_order: AtomicOrder = "forward"

    @property
    def was_stopped(self) -> bool:
        """Whether the simulator gave up on a loop."""
        return any(finding.kind == "runaway-loop" for finding in self.report.findings)

    @property
    def grid(self) -> str:
        """What was launched, in words."""
        grid = self.report.launches[-1].grid
        groups, size = (
            " × ".join(map(str, sides)).removesuffix(" × 1").removesuffix(" × 1")
            for sides in (grid.workgroups, grid.workgroup_size)
        )
        return f"{groups} {'workgroups' if grid.groups > 1 else 'workgroup'} of {size} threads"

    def __str__(self) -> str:
        conditions = [f"subgroups of {self.subgroup_size}"] if self.subgroup_size else []
        if self.atomic_order != "forward":
            conditions.append(f"atomic_order={self.atomic_order!r}".replace("'", '"'))
        return ", with ".join(filter(None, [spell(self.case.sizes), " and ".join(conditions)]))


@dataclass(frozen=True)
class Mismatch:
    """A buffer that ended with wrong values. `wrong` and `unwritten` are masks over it.

    `writer` names the thread and the line that last wrote the first wrong element, if any did.
    Where any of several results is right, no element is marked wrong, `expected` is only one of
    those results, and `objection` says what is amiss.
    """

    trial: Trial
    buffer: str
    expected: np.ndarray
    got: np.ndarray
    wrong: np.ndarray
    unwritten: np.ndarray
    writer: str | None
    objection: str | None = None

    @property
    def first(self) -> tuple[int, ...]:
        """The index of the first wrong element, or of the very first if none is marked."""
        return tuple(map(int, np.unravel_index(self.wrong.argmax(), self.wrong.shape)))

    def __str__(self) -> str:
        return self._describe() + (_ORDER_MATTERS if self.trial.atomic_order != "forward" else "")

    def _describe(self) -> str:
        name, first = self.buffer, self.first
        if name not in self.trial.case.expected:
            return f"At {self.trial}, the input `{name}` was changed. Leave it as it is."
        wrong, missing = int(self.wrong.sum()), int(self.unwritten.sum())
        if missing == self.wrong.size:
            return f"At {self.trial}, `{name}` was never written."
        if self.objection:
            return f"At {self.trial}: {self.objection}"
        extent = f"in {wrong:,} of its {self.wrong.size:,} elements"
        cell = f"`{name}[{', '.join(map(str, first))}]`"
        if missing == wrong:
            return (
                f"At {self.trial}, `{name}` was never written {extent}, starting with {cell}. "
                f"The grid was {self.trial.grid}."
            )
        in_hex = name in self.trial.case.in_hex
        wanted, got = (number(each[first], in_hex=in_hex) for each in (self.expected, self.got))
        actual = "was never written" if self.unwritten[first] else f"is {got}"
        writer = f", written by {self.writer}" if self.writer else ""
        overflowed = not (self.unwritten[first] or np.isfinite(self.got[first]))
        return (
            f"At {self.trial}, `{name}` is wrong {extent}. {cell} should be "
            f"{wanted} but {actual}{writer}."
        ) + (_NOT_FINITE if overflowed else "")


@dataclass(frozen=True)
class Cost:
    """How much of one `measure`, such as "global_loads", an answer used, and the budget's limit."""

    measure: str
    used: float
    limit: float
    advice: str = ""  # Why it was missed, if it was.
    is_featured: bool = False

    @classmethod
    def of(cls, report: Report, measure: str, limit: float, is_featured: bool = False) -> "Cost":
        """What the run in `report` used of a measure."""
        cost, explain = (
            cls(measure, MEASURES[measure].read(report), limit, is_featured=is_featured),
            MEASURES[measure].explain,
        )
        return cost if cost.ok or not explain else replace(cost, advice=explain(report))

    @property
    def ok(self) -> bool:
        """Whether it is within the limit, which for a few measures is a minimum."""
        is_minimum = MEASURES[self.measure].is_minimum
        return self.used >= self.limit if is_minimum else self.used <= self.limit

    @property
    def label(self) -> str:
        """The measure in words."""
        return MEASURES[self.measure].label

    def __str__(self) -> str:
        measure = MEASURES[self.measure]
        bound = "least allowed" if measure.is_minimum else "limit"
        used, limit = measure.spell(self.used), measure.spell(self.limit)
        return f"{used} {self.label}, and the {bound} is {limit}."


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
    measured: Trial | None = None  # The case that the costs are of.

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
        missed = [cost for cost in self.costs if not cost.ok]
        for cost, advice in zip(missed, self.advice, strict=True):
            reasons.append(f"Over budget at {self.measured}: {cost} {advice}".rstrip())
        return reasons

    @property
    def advice(self) -> list[str]:
        """What to say of each limit that was missed. Limits that share a cause name it once."""
        said = [cost.advice for cost in self.costs if not cost.ok]
        said = [text if text not in said[:place] else "" for place, text in enumerate(said)]
        if self.measured and self.measured.was_stopped:
            said[0] = f"{said[0]} {_STOPPED}".lstrip()
        return said

    def __repr__(self) -> str:
        details = [] if self.outcome == "not solved yet" else self.reasons
        return "\n".join([f"{self.exercise}: {self.outcome}", *details])
