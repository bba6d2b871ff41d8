"""The grades as files: two spreadsheets, and what Canvas, Moodle and Gradescope import."""

import csv
import io
import json
import re
from collections.abc import Iterable, Mapping, Sequence

from gpulab.course.grading.assignment import NOTES, STUDENT, TOTAL
from gpulab.course.grading.marks import Result
from gpulab.course.grading.platforms import CANVAS, MOODLE
from gpulab.course.grading.reading import printable
from gpulab.course.grading.roster import Submission

Points = Mapping[str, float]  # What each exercise that was set is worth.

# No exercise can have one of these names, since they hold a space.
STUDENT_ID, EARNED, POSSIBLE = "student id", "points earned", "points possible"
# A spreadsheet runs a cell that starts like a formula, and in some countries `;` starts a cell.
_FORMULA = re.compile(r"""(^|;)(?=[\s"]*[=+\-@])""")
_MOST_REASON_CHARACTERS = 1000


def grades_csv(results: Sequence[Result], points: Points) -> str:
    """A row for each student, with 1 or 0 for each exercise."""
    rows = [
        {STUDENT: each.student}
        | {name: each.marks[name].passed for name in points}
        | {TOTAL: each.total, NOTES: " ".join(each.alerts), STUDENT_ID: each.submission.id}
        | {EARNED: each.earned(points), POSSIBLE: sum(points.values())}
        for each in results
    ]
    header = [STUDENT, *points, TOTAL, NOTES, *_later_columns(results, points)]
    return _csv(header, ([row[column] for column in header] for row in rows))


def details_csv(results: Sequence[Result], points: Points) -> str:
    """A row for each student and exercise. A test that was not reached is left empty."""
    later, rows = _later_columns(results, points), []
    for each in results:
        for name, mark in each.marks.items():
            checks = [mark.outcome, mark.values, mark.safety, mark.budget, _brief(mark.reason)]
            worth = points[name]
            extras = {STUDENT_ID: each.submission.id, EARNED: worth * mark.passed, POSSIBLE: worth}
            rows.append([each.student, name, *checks, *(extras[column] for column in later)])
    header = [STUDENT, "exercise", "outcome", "values", "safety", "budget", "reason", *later]
    return _csv(header, rows)


def can_import(submission: Submission, platform: str) -> bool:
    """Whether the platform's export gave the student the id that its import asks for."""
    return submission.platform == platform and submission.id.isdecimal()


def canvas_csv(results: Sequence[Result], points: Points, title: str) -> str:
    """A file for Grades > Import. Canvas finds each student by ID, and the assignment by title."""
    rows = [
        [each.student, each.submission.id, "", "", "", each.earned(points)]
        for each in results
        if can_import(each.submission, CANVAS)
    ]
    header = ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", title]
    return _csv(header, [["Points Possible", "", "", "", "", sum(points.values())], *rows])


def moodle_csv(results: Sequence[Result], points: Points) -> str:
    """An offline grading worksheet. Moodle refuses one that lacks the last column."""
    rows = [
        [f"Participant {each.submission.id}", each.student, each.earned(points), None]
        for each in results
        if can_import(each.submission, MOODLE)
    ]
    return _csv(["Identifier", "Full name", "Grade", "Last modified (grade)"], rows)


def gradescope_json(result: Result, points: Points) -> str:
    """An autograder's results.json. The student reads it, so it holds no seed or solution."""
    tests = []
    for name, mark in result.marks.items():
        note = result.choices[name].note if name in result.choices else ""
        lines = [f"{mark.outcome.capitalize()}.", _brief(mark.reason), note]
        scores = {"score": points[name] * mark.passed, "max_score": points[name]}
        tests.append({"name": name, **scores, "output": "\n".join(filter(None, lines))})
    report = {"score": result.earned(points), "output": "\n".join(result.notes), "tests": tests}
    return json.dumps(report | {"extra_data": {"version": 1}}, indent=1) + "\n"


def is_weighted(points: Points) -> bool:
    """Whether the points say more than the count of passes does."""
    return any(worth != 1 for worth in points.values())


def _later_columns(results: Sequence[Result], points: Points) -> list[str]:
    has_ids = any(each.submission.id for each in results)
    return ([STUDENT_ID] if has_ids else []) + ([EARNED, POSSIBLE] if is_weighted(points) else [])


def _brief(text: str) -> str:
    return text if len(text) <= _MOST_REASON_CHARACTERS else text[:_MOST_REASON_CHARACTERS] + "…"


def _csv(header: list[str], rows: Iterable[Sequence]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows([_cell(value) for value in row] for row in (header, *rows))
    return text.getvalue()


def _cell(value: str | float | None) -> str:
    if isinstance(value, str):
        return _FORMULA.sub(r"\1'", printable(value))
    return "" if value is None else f"{value:.10g}"
