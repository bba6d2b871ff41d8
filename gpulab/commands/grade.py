"""`gpulab grade`: judge a class's answers, and write the grades and the feedback.

submissions.py reads the notebooks and marks.py judges the answers, both inside the processes of
workers.py. feedback.py writes up the results. No student's Python is ever run.
"""

import argparse
import math
import os
import secrets
import sys
from collections.abc import Callable, Collection, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from tqdm import tqdm

from gpulab.course.grading import assignment, feedback, marks
from gpulab.course.grading.marks import NO_ANSWER, Mark, Result
from gpulab.course.grading.submissions import (
    Attempt,
    Submission,
    Work,
    could_be_submission,
    find_submissions,
    printable,
    read_work,
)
from gpulab.course.grading.workers import Limits, Stopped, Workers
from gpulab.course.judging.answer import MAX_CHARACTERS
from gpulab.errors import ArgumentError
from gpulab.files import check_writable, write_whole
from gpulab.words import counted

_STUDENTS_SEED = "0"
_MOST_DEFAULT_JOBS = 8  # Each worker has an adapter and a simulator of its own in memory.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    add = parser.add_argument
    add("folder", metavar="DIR", type=Path, help="holds a notebook, folder or zip for each student")
    add("--csv", metavar="FILE", type=Path, required=True, help="where to write the grades")
    add("--details", metavar="FILE", type=Path, help="also write values, safety and budget apart")
    add("--feedback", metavar="DIR", type=Path, help="for the pages (default: beside the grades)")
    assignment.add_arguments(parser)
    add("--seed", help="any text, which picks the test inputs (default: random, and printed)")
    add("--jobs", metavar="N", type=_positive(int), help="worker processes (default: one a core)")
    add(
        "--time-limit",
        metavar="SECONDS",
        type=_positive(float),
        default=Limits.seconds,
        help="of CPU time for one answer (default: %(default)s)",
    )
    add(
        "--memory-limit",
        metavar="MB",
        type=_positive(float),
        default=Limits.megabytes,
        help="that one answer may add to its worker (default: %(default)s)",
    )


def run(args: argparse.Namespace) -> int:
    """Grade every submission. One that cannot be graded gets a row that says why."""
    exercises = assignment.choose(args.lessons, args.exercises).exercises
    if not exercises:
        raise ArgumentError("There is nothing to grade: those lessons have no exercise.")
    pages = args.feedback or args.csv.parent / f"{args.csv.stem}_feedback"
    sheets = [args.csv, args.details] if args.details else [args.csv]
    submissions, ignored = find_submissions(args.folder, skip=[pages, *sheets])
    if not submissions:
        raise ArgumentError(f"{args.folder} holds no notebook, folder or zip to grade.")
    _check_outputs(sheets, pages)

    seed = secrets.token_hex(8) if args.seed is None else args.seed
    if seed == _STUDENTS_SEED:
        print(f"Warning: students' own notebooks use seed {seed}.", file=sys.stderr)
    limits = Limits(args.time_limit, args.memory_limit)
    with Workers(args.jobs or _cores(), limits, partial(marks.prepare, args.exercises)) as workers:
        results = grade(submissions, [exercise.name for exercise in exercises], seed, workers)

    write_whole(args.csv, feedback.grades_csv(results, exercises))
    if args.details:
        write_whole(args.details, feedback.details_csv(results))
    for name, result in zip(feedback.page_names(results), results, strict=True):
        write_whole(pages / name, feedback.page_html(result, exercises))

    for name in ignored:
        print(f"Not graded, since it is no notebook, folder or zip: {name}")
    for result in results:
        for alert in result.alerts:
            print(printable(f"{result.student}: {alert}"))
    print(f"Graded {counted(len(results), 'student')} with --seed {seed}")
    print(f"The grades are in {args.csv}, and the feedback pages in {pages}")
    return 0


def grade(
    submissions: Sequence[Submission], names: Sequence[str], seed: str, workers: Workers
) -> list[Result]:
    """Each student's marks for the exercises called `names`. Equal answers are judged once."""
    works = {}
    for submission, work in _with_progress(workers, read_work, submissions, "submission"):
        is_unread = isinstance(work, Stopped)
        works[submission] = Work(notes=[f"Reading it {work.reason}."]) if is_unread else work
    answers = {
        (name, attempt.source): None
        for submission in submissions
        for name, attempt in works[submission].attempts.items()
        if name in names and attempt.length <= MAX_CHARACTERS
    }
    judged = dict(_with_progress(workers, partial(marks.mark, seed), answers, "answer"))

    results = []
    for submission in submissions:
        work = works[submission]
        earned = {name: _mark(name, work.attempts.get(name), judged) for name in names}
        results.append(Result(submission.student, earned, work))
    return results


def _mark(name: str, attempt: Attempt | None, judged: dict[tuple, Mark | Stopped]) -> Mark:
    if attempt is None:
        return Mark(NO_ANSWER)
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


def _check_outputs(sheets: list[Path], pages: Path) -> None:
    """Fail now rather than after the grading, if a file is open in a spreadsheet, say."""
    if len({os.path.realpath(path) for path in (*sheets, pages)}) <= len(sheets):
        raise ArgumentError("--csv, --details and --feedback must each name a different place.")
    for sheet in sheets:
        if could_be_submission(sheet):
            raise ArgumentError(f"{sheet} could be a student's work. Name a .csv file to write.")
        check_writable(sheet)
    check_writable(pages / "page.html")


def _cores() -> int:
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(usable or 1, _MOST_DEFAULT_JOBS)


def _positive(kind: Callable[[str], float]) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not 0 < (value := kind(text)) < math.inf:
            raise argparse.ArgumentTypeError(f"must be more than 0, not {text}")
        return value

    return number
