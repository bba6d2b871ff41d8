"""`gpulab grade`: judge a class's answers, and write the grades and the feedback."""

import argparse
import math
import os
import secrets
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from gpulab.course.grading import assignment, feedback, marks, roster, sheets
from gpulab.course.grading.grader import grade
from gpulab.course.grading.marks import Result
from gpulab.course.grading.platforms import CANVAS, MOODLE
from gpulab.course.grading.reading import SUFFIX, printable
from gpulab.course.grading.workers import Limits, Workers
from gpulab.errors import ArgumentError
from gpulab.files import check_writable, write_whole
from gpulab.words import counted

_STUDENTS_SEED = "0"
_MOST_DEFAULT_JOBS = 8  # Each worker has an adapter and a simulator of its own in memory.
_FILE_FLAGS = ("csv", "details", "canvas", "moodle", "gradescope")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    add = parser.add_argument
    add_file = partial(add, metavar="FILE", type=Path)
    add("folder", metavar="DIR", type=Path, help="the class's submissions, as a folder or a zip")
    add_file("--csv", help="where to write the grades")
    add_file("--details", help="also write values, safety and budget apart")
    add("--feedback", metavar="DIR", type=Path, help="for the pages (default: beside the grades)")
    add_file("--canvas", help="also write the grades for Canvas to import")
    add_file("--moodle", help="also write the grades as a worksheet for Moodle to import")
    add_file("--gradescope", help="take DIR as one submission, and write its results.json")
    add("--title", help="the assignment's name in Canvas (default: that of the --csv file)")
    add("--points", nargs="+", default=[], metavar="NAME=N", help="what exercises are worth")
    add("--out-of", metavar="N", type=_positive(float), help="scale the points to this total")
    add(
        "--layout",
        choices=roster.LAYOUTS,
        default=roster.AUTO,
        help="`plain` takes each notebook, folder or zip in DIR as a student, whatever its name",
    )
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
    if not (args.csv or args.gradescope):
        raise ArgumentError("Say where to write the grades, with --csv FILE.")
    work = assignment.choose(args.lessons, args.exercises)
    if not work.exercises:
        raise ArgumentError("There is nothing to grade: those lessons have no exercise.")
    points = work.points(args.points, args.out_of)
    if args.csv and not args.feedback:
        args.feedback = args.csv.parent / f"{args.csv.stem}_feedback"
    files = [getattr(args, flag) for flag in _FILE_FLAGS if getattr(args, flag)]
    outputs = [*files, args.feedback] if args.feedback else files
    layout = roster.ONE_STUDENT if args.gradescope else args.layout
    submissions, remarks = roster.find_submissions(args.folder, outputs, work.notebooks, layout)
    for platform, file in [(CANVAS, args.canvas), (MOODLE, args.moodle)]:
        remarks += _left_out(submissions, platform) if file else []
    _check_outputs(files, args.feedback)

    seed = secrets.token_hex(8) if args.seed is None else args.seed
    if seed == _STUDENTS_SEED:
        print(f"Warning: students' own notebooks use seed {seed}.", file=sys.stderr)
    limits = Limits(args.time_limit, args.memory_limit)
    with Workers(args.jobs or _cores(), limits, partial(marks.prepare, args.exercises)) as workers:
        results = grade(submissions, work, seed, workers)
    _write(args, results, work, points)

    alerts = [f"{result.student}: {alert}" for result in results for alert in result.alerts]
    for line in remarks + alerts:
        print(printable(line))
    print(f"Graded {counted(len(results), 'student')} with --seed {seed}")
    pages = f", and the feedback pages in {args.feedback}" if args.feedback else ""
    print(f"The grades are in {args.csv or args.gradescope}{pages}")
    return 0


def _write(
    args: argparse.Namespace,
    results: list[Result],
    work: assignment.Assignment,
    points: sheets.Points,
) -> None:
    if args.csv:
        write_whole(args.csv, sheets.grades_csv(results, points))
    if args.details:
        write_whole(args.details, sheets.details_csv(results, points))
    if args.canvas:
        write_whole(args.canvas, sheets.canvas_csv(results, points, args.title or args.csv.stem))
    if args.moodle:
        write_whole(args.moodle, sheets.moodle_csv(results, points))
    if args.gradescope:
        write_whole(args.gradescope, sheets.gradescope_json(results[0], points))
    if args.feedback:
        for name, result in zip(feedback.page_names(results), results, strict=True):
            write_whole(args.feedback / name, feedback.page_html(result, work.exercises, points))


def _left_out(submissions: list[roster.Submission], platform: str) -> list[str]:
    """A remark for each student whom the platform could not find. If that is all of them, raise."""
    unknown = [each.student for each in submissions if not sheets.can_import(each, platform)]
    if len(unknown) == len(submissions):
        raise ArgumentError(
            f"--{platform.lower()} needs each student's id, which no file's name gives. Grade the "
            f"download from {platform} as it came, with students' names not hidden."
        )
    return [f"{student} has no {platform} id, and is left out of its file." for student in unknown]


def _check_outputs(files: list[Path], pages: Path | None) -> None:
    """Fail now rather than after the grading, if a file is open in a spreadsheet, say."""
    places = [*files, pages] if pages else files
    if len({os.path.realpath(path) for path in places}) < len(places):
        raise ArgumentError("Each file to write, and --feedback, must name a different place.")
    for file in files:
        if SUFFIX.search(file.name):
            raise ArgumentError(f"{file} could be a student's work. Name a .csv file to write.")
        check_writable(file)
    if pages:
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
