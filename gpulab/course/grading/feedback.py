"""What grading writes: the two spreadsheets, and a page for each student."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

from markupsafe import Markup

from gpulab.course import display
from gpulab.course.exercise import Exercise
from gpulab.course.grading.assignment import NOTES, STUDENT, TOTAL
from gpulab.course.grading.marks import NO_ANSWER, Result
from gpulab.course.grading.submissions import printable
from gpulab.display import html
from gpulab.display.html import tag
from gpulab.display.listing import listing, numbered

# A spreadsheet runs a cell that starts like a formula, and in some countries `;` starts a cell.
_FORMULA = re.compile(r"""(^|;)(?=[\s"]*[=+\-@])""")
_MOST_REASON_CHARACTERS = 1000
_MOST_NAME_BYTES = 200
_MOST_LISTED_LINES = 2000

# Students' text is escaped. As a second guard, the policy forbids scripts and fetching.
_HEAD = """<!doctype html>
<html lang="en"><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="color-scheme" content="light dark">
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
body { font: 15px/1.45 system-ui, sans-serif; max-width: 60em; margin: 2em auto; padding: 0 1em }
h2 { font-size: 1.15em; margin: 1.8em 0 0 }
a { color: inherit; text-decoration: none }
</style>
"""


def grades_csv(results: Sequence[Result], exercises: Sequence[Exercise]) -> str:
    """A row for each student, with 1 or 0 for each exercise."""
    names = [exercise.name for exercise in exercises]
    rows = (
        [each.student, *(each.marks[n].passed for n in names), each.total, " ".join(each.alerts)]
        for each in results
    )
    return _csv([STUDENT, *names, TOTAL, NOTES], rows)


def details_csv(results: Sequence[Result]) -> str:
    """A row for each student and exercise. A test that was not reached is left empty."""
    rows = (
        [each.student, name, m.outcome, m.values, m.safety, m.budget, _brief(m.reason)]
        for each in results
        for name, m in each.marks.items()
    )
    return _csv([STUDENT, "exercise", "outcome", "values", "safety", "budget", "reason"], rows)


def page_names(results: Sequence[Result]) -> list[str]:
    """A file name for each student's page, distinct even where letter case is ignored."""
    names: dict[str, str] = {}
    for result in results:
        legal = re.sub(r'[<>:"/\\|?*]', "_", result.student)
        name = stem = legal.encode()[:_MOST_NAME_BYTES].decode(errors="ignore")
        copy = 1
        while name.casefold() in names:
            copy += 1
            name = f"{stem} ({copy})"
        names[name.casefold()] = f"{name}.html"
    return list(names.values())


def page_html(result: Result, exercises: Sequence[Exercise]) -> str:
    """One student's feedback. It holds no hint, solution or seed, and nobody else's work."""
    title = f"Feedback for {result.student}"
    parts = [
        Markup(_HEAD),
        tag("title", title),
        tag("h1", title),
        html.paragraph(
            "Each answer was judged as in your notebook, but on other random inputs.",
            lead=f"{result.total} of {len(exercises)} exercises passed.",
        ),
        *map(display.notice_html, result.work.notes),
        _overview(result, exercises),
    ]
    for exercise in exercises:
        is_judged = result.marks[exercise.name].outcome in display.JUDGED
        if is_judged or exercise.name in result.work.repeated:
            parts.append(_section(result, exercise))
    return "\n".join(parts)


def _overview(result: Result, exercises: Sequence[Exercise]) -> Markup:
    lessons: dict[str, list[Markup]] = {}
    for exercise in exercises:
        chip = display.chip(result.marks[exercise.name].outcome, exercise.name)
        link = tag("a", chip, href=f"#{exercise.name}")
        lessons.setdefault(exercise.lesson or "", []).append(link)
    key = f"✓ passed · ✗ does not pass · ○ {NO_ANSWER}, or still the starter"
    return html.table(lessons.items()) + tag("p", html.dim(key))


def _section(result: Result, exercise: Exercise) -> Markup:
    attempt, mark = result.work.attempts[exercise.name], result.marks[exercise.name]
    lines = numbered(attempt.source)
    rest = len(lines) - _MOST_LISTED_LINES
    answer = [
        listing(lines[:_MOST_LISTED_LINES], language=None),
        html.dim(f"… and {rest:,} more lines") if rest > 0 else None,
    ]
    repeats = (
        "This exercise is answered more than once. The last answer counts, "
        f"which is the one in {attempt.place}."
    )
    return html.join(
        tag("h2", exercise.title, " ", html.dim(exercise.name), id=exercise.name),
        display.notice_html(repeats) if exercise.name in result.work.repeated else None,
        Markup(mark.html),
        html.fold(f"Your answer, from {attempt.place}", answer, is_open=not mark.passed),
    )


def _brief(text: str) -> str:
    return text if len(text) <= _MOST_REASON_CHARACTERS else text[:_MOST_REASON_CHARACTERS] + "…"


def _csv(header: list[str], rows: Iterable[list]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows([header, *([_cell(value) for value in row] for row in rows)])
    return text.getvalue()


def _cell(value: str | int | None) -> str | int | None:
    if isinstance(value, str):
        return _FORMULA.sub(r"\1'", printable(value))
    return None if value is None else int(value)
