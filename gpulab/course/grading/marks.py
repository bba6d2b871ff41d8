"""A verdict as the grader keeps it: small, and ready for the spreadsheets and the feedback."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from gpulab.course.display import verdict_html
from gpulab.course.grading.roster import Submission
from gpulab.course.grading.submissions import Choice
from gpulab.course.judging.verdict import Verdict
from gpulab.course.registry import exercises, find, load

NO_ANSWER = "no answer"


@dataclass(frozen=True)
class Mark:
    """How one answer fared. `alert` is set if the instructor should look at it."""

    outcome: str
    values: bool | None = None
    safety: bool | None = None
    budget: bool | None = None
    reason: str = ""
    html: str = ""
    alert: str = ""

    @property
    def passed(self) -> bool:
        """Whether it earns the exercise's points."""
        return self.outcome == "passed"

    @classmethod
    def of(cls, verdict: Verdict, alert: str = "") -> "Mark":
        """What is kept of a verdict."""
        if verdict.outcome == "cannot judge here":
            alert = f"Cannot judge here, so grade it again on another adapter. {verdict.error}"
        elif any(finding.kind == "runaway-loop" for finding in verdict.findings):
            alert = "It has an endless loop, or one far too long."
        checks = verdict.values, verdict.safety, verdict.budget
        reason = " ".join(verdict.reasons[:3])
        return cls(verdict.outcome, *checks, reason, verdict_html(verdict), alert)

    @classmethod
    def refused(cls, exercise: str, reason: str) -> "Mark":
        """The mark for an answer that could not be judged within the limits."""
        return cls.of(Verdict(exercise, "failed", error=reason), alert=reason)


class Result(NamedTuple):
    """A submission's `marks` for every exercise that was set, and the `choices` of answer."""

    submission: Submission
    marks: dict[str, Mark]
    choices: dict[str, Choice]
    notes: list[str]

    @property
    def student(self) -> str:
        return self.submission.student

    @property
    def total(self) -> int:
        """How many exercises passed."""
        return sum(mark.passed for mark in self.marks.values())

    def earned(self, points: Mapping[str, float]) -> float:
        """The points of the exercises that passed."""
        return round(sum(points[name] for name, mark in self.marks.items() if mark.passed), 6)

    @property
    def alerts(self) -> list[str]:
        """All that the instructor should know about the submission."""
        chosen = [f"{name}: {choice.note}" for name, choice in self.choices.items() if choice.note]
        alerts = [f"{name}: {mark.alert}" for name, mark in self.marks.items() if mark.alert]
        return self.notes + chosen + alerts


def prepare(files: Sequence[Path]) -> None:
    """Ready a worker. Its first verdict opens the adapter, and no student is charged for that."""
    for file in files:
        load(file)
    first = exercises()[0]
    first.kernel().compile()  # Unlike judging, this raises if there is no adapter.
    first.judge(str(first.solution))


def mark(seed: str, answer: tuple[str, str]) -> Mark:
    """Judge an answer, which is an exercise's name and some WGSL."""
    name, source = answer
    return Mark.of(find(name).judge(source, seed=seed))
