"""Grading a class: reading and judging, both inside worker processes."""

import sys
from collections.abc import Callable, Collection, Sequence
from functools import partial
from pathlib import PurePosixPath
from typing import Any

from tqdm import tqdm

from gpulab.course.grading import marks
from gpulab.course.grading.assignment import Assignment
from gpulab.course.grading.marks import NO_ANSWER, Mark, Result
from gpulab.course.grading.roster import Submission
from gpulab.course.grading.submissions import Attempt, Work, choose, read_work
from gpulab.course.grading.workers import Stopped, Workers
from gpulab.course.judging.answer import MAX_CHARACTERS
from gpulab.course.judging.verdict import Verdict
from gpulab.course.release import handed_out

Judged = dict[tuple[str, str], Mark | Stopped]  # By an exercise's name and an answer's source.


def grade(
    submissions: Sequence[Submission], assignment: Assignment, seed: str, workers: Workers
) -> list[Result]:
    """Each student's marks. Equal answers are judged once."""
    names = [exercise.name for exercise in assignment.exercises]
    given = {
        PurePosixPath(name).name: content
        for file, exercises in assignment.own.items()
        for name, content in handed_out(file, exercises).items()
    }
    read, files = partial(read_work, handed_out=given), {each.entries: None for each in submissions}
    works = {
        entries: Work(notes=[f"Reading it {work.reason}."]) if isinstance(work, Stopped) else work
        for entries, work in _with_progress(workers, read, files, "submission")
    }
    answers = {
        (name, attempt.source): None
        for entries in files
        for name in names
        for attempt in works[entries].attempts.get(name, [])
        if attempt.length <= MAX_CHARACTERS
    }
    judged = dict(_with_progress(workers, partial(marks.mark, seed), answers, "answer"))
    return [_result(each, works[each.entries], names, judged) for each in submissions]


def _result(submission: Submission, work: Work, names: list[str], judged: Judged) -> Result:
    earned, choices = dict.fromkeys(names, Mark(NO_ANSWER)), {}
    for name in (name for name in names if name in work.attempts):
        choices[name] = choose(work.attempts[name], partial(_mark, judged, name))
        earned[name] = _mark(judged, name, choices[name].attempt)
    notes = [*submission.notes, *work.notes]
    is_attempted = any(choice.attempt.standing != "starter" for choice in choices.values())
    elsewhere = [name for name, found in work.attempts.items() if found[0].standing == "answer"]
    if elsewhere and not is_attempted:
        notes.append(f"It answers only exercises that were not set, such as {elsewhere[0]}.")
    return Result(submission, earned, choices, notes)


def _mark(judged: Judged, name: str, attempt: Attempt) -> Mark:
    if not attempt.source:
        return Mark.of(Verdict(name, "not solved yet"))
    if attempt.length > MAX_CHARACTERS:
        size = f"{attempt.length:,} characters, and the limit is {MAX_CHARACTERS:,}"
        return Mark.refused(name, f"The answer is too long: it has {size}.")
    mark = judged[name, attempt.source]
    return Mark.refused(name, f"The answer {mark.reason}.") if isinstance(mark, Stopped) else mark


def _with_progress(
    workers: Workers, function: Callable[[Any], Any], items: Collection[Any], unit: str
) -> tqdm:
    pause = 0.1 if sys.stderr.isatty() else 10  # A log keeps every redrawing of the bar.
    title = f"{unit.capitalize()}s"
    return tqdm(workers.map(function, items), title, len(items), unit=unit, mininterval=pause)
