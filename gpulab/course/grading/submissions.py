"""The answers in a student's notebooks, and which of them counts.

`gpulab grade`, `progress` and `kernel` all decide it here, so they cannot disagree.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any, Literal, NamedTuple

from gpulab.course import cells
from gpulab.course.grading.platforms import holds_several_students
from gpulab.course.grading.reading import CHECKPOINTS, SUFFIX, Entry, Notebook, Reader, printable
from gpulab.course.judging.answer import MAX_CHARACTERS, is_untouched
from gpulab.course.registry import exercises
from gpulab.course.workspace import BACKUPS

MAX_ANSWERS = 10  # Different ones to one exercise, or a submission could keep the judge for hours.
_MOST_NOTES = 10

# An "answer" earns the mark if it passes, and a "backup" does so if there is no answer. What is
# "set aside" never does, but is pointed out if it would have.
Standing = Literal["answer", "backup", "set aside", "starter"]


class Attempt(NamedTuple):
    """A cell for an exercise. `source` is cut short if `length` is over the limit.

    `remark` says what is amiss with its place, as in "is in a Markdown cell".
    """

    source: str
    length: int
    notebook: str
    position: int
    standing: Standing = "answer"
    remark: str = ""

    @property
    def place(self) -> str:
        """Where it is, in words."""
        return f"{self.notebook}, cell {self.position + 1}"


@dataclass
class Work:
    """A submission's `attempts` by exercise, the foremost first, and `notes` on what is amiss."""

    attempts: dict[str, list[Attempt]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


class Choice(NamedTuple):
    """The attempt that counts. `note` says why, if anyone could have expected otherwise."""

    attempt: Attempt
    note: str = ""


def choose(attempts: list[Attempt], judge: Callable[[Attempt], Any]) -> Choice:
    """Of one exercise's attempts, the foremost answer that passes, or else the foremost.

    `judge` returns anything that has `.passed`.
    """

    def passes(attempt: Attempt) -> bool:
        return judge(attempt).passed

    answers = _standing(attempts, "answer") or _standing(attempts, "backup")
    passing = next(filter(passes, answers), None)
    counted = passing or next(iter(answers + _standing(attempts, "starter")), None)
    if counted is None:  # All is set aside, so it is as if the cell were empty.
        counted = attempts[0]._replace(source="", length=0, standing="starter", remark="")
    rivals = [a for a in attempts if a.standing != "starter" and a.source != counted.source]
    notes = []
    if counted.remark:
        notes.append(f"The answer in {counted.place} {counted.remark}. It was judged all the same.")
    if answers and any(CHECKPOINTS not in rival.notebook for rival in rivals):
        notes.append(f"There is more than one answer, and the one in {counted.place} counts.")
    if not passing and (better := next(filter(passes, rivals), None)):
        notes.append(
            f"The answer in {better.place} would pass, but does not count: it {better.remark}."
        )
    return Choice(counted, " ".join(notes))


def read_work(entries: tuple[Entry, ...], handed_out: Mapping[str, bytes] | None = None) -> Work:
    """The work in a submission, with a note on whatever else in it could be work."""
    reader = Reader(handed_out)
    work = gather(reader.notebooks(entries))
    if len(entries) == 1 and holds_several_students(reader.places):
        work.notes.insert(0, "It looks like an export of several students. Grade it by itself.")
    unread = [f"{place} was not read: only notebooks and zips are." for place in reader.unread]
    notes = reader.notes + work.notes
    if not (notes or work.attempts):
        notes = ["No notebook in it has an %%exercise cell."]
    notes += unread
    work.notes = notes[:_MOST_NOTES]
    if len(notes) > _MOST_NOTES:
        work.notes.append(f"There are {len(notes) - _MOST_NOTES:,} more such problems.")
    return work


def gather(notebooks: Iterable[Notebook]) -> Work:
    """The attempts in some notebooks. Loose ones come before zipped, and later names first."""
    notes: list[str] = []
    found = [
        ((-notebook.zips, SUFFIX.sub("", notebook.place)), list(_attempts(notebook, notes)))
        for notebook in notebooks
    ]
    by_name: dict[str, list[Attempt]] = {}
    for _, attempts in sorted(found, key=lambda pair: pair[0], reverse=True):
        for name, attempt in attempts:
            by_name.setdefault(name, []).append(attempt)
    distinct = {name: _distinct(name, attempts, notes) for name, attempts in by_name.items()}
    return Work({name: kept for name, kept in distinct.items() if kept}, list(dict.fromkeys(notes)))


def _attempts(notebook: Notebook, notes: list[str]) -> Iterator[tuple[str, Attempt]]:
    """One notebook's attempts with their exercises' names, from its last cell to its first."""
    known = {exercise.name: exercise for exercise in exercises()}
    content, folders = notebook.content, PurePosixPath(notebook.place).parts[:-1]
    if CHECKPOINTS in folders:
        notes = []  # Whatever is amiss in it has been mended since, or is noted in its notebook.

    def attempt(
        cell: cells.ExerciseCell | cells.StrayCell, standing: Standing, remark: str = ""
    ) -> tuple[str, Attempt]:
        if is_untouched(known[cell.name], cell.source):
            standing, remark = "starter", ""
        elif CHECKPOINTS in folders:
            standing, remark = "set aside", "is in one of Jupyter's checkpoints"
        elif BACKUPS in folders and standing == "answer":
            standing, remark = "backup", "is in a backup"
        source, length = cell.source[:MAX_CHARACTERS], len(cell.source)
        return cell.name, Attempt(source, length, notebook.place, cell.position, standing, remark)

    proper, strays = cells.exercise_cells(content), cells.stray_cells(content)
    answered = set()
    for cell in (cell for cell in reversed(proper) if cell.name in known):
        if cell.name in answered:
            yield attempt(cell, "set aside", "is followed by another answer in that notebook")
        else:
            yield attempt(cell, "answer")
        if not is_untouched(known[cell.name], cell.source):
            answered.add(cell.name)
    for stray in (stray for stray in reversed(strays) if stray.name in known):
        yield attempt(stray, "answer", stray.fault)
    for cell in (cell for cell in cells.wgsl_cells(content) if cell.name in known):
        yield attempt(cell, "set aside", "starts with %%wgsl and not %%exercise")

    names = [cell.name for cell in proper] + [each.name for each in strays if "@" in each.source]
    for name in (name for name in names if name not in known):
        notes.append(f"There is no exercise called “{printable(name[:40])}”.")
    for position in cells.nameless_kernels(content):
        notes.append(f"{notebook.place}, cell {position + 1}, has WGSL but no %%exercise line.")


def _distinct(name: str, attempts: list[Attempt], notes: list[str]) -> list[Attempt]:
    """Each text once, where it stands best, and then one starter."""
    order = ["answer", "backup", "set aside", "starter"]
    ranked = sorted(attempts, key=lambda each: (order.index(each.standing), bool(each.remark)))
    by_source: dict[str, Attempt] = {}
    for attempt in (attempt for attempt in ranked if attempt.standing != "starter"):
        by_source.setdefault(attempt.source, attempt)
    if len(by_source) > MAX_ANSWERS:
        notes.append(f"{name} has {len(by_source):,} answers, and only {MAX_ANSWERS} were judged.")
    # A checkpoint's starter is kept out, or a notebook that was deleted would still set exercises.
    starters = [a for a in _standing(ranked, "starter") if CHECKPOINTS not in a.notebook]
    return list(by_source.values())[:MAX_ANSWERS] + starters[-1:]


def _standing(attempts: list[Attempt], standing: Standing) -> list[Attempt]:
    return [attempt for attempt in attempts if attempt.standing == standing]
