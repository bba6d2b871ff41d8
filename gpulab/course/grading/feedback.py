"""What grading writes: the two spreadsheets, and a page for each student."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from html import escape

from gpulab.course import display
from gpulab.course.exercise import Exercise
from gpulab.course.grading.assignment import NOTES, STUDENT, TOTAL
from gpulab.course.grading.marks import NO_ANSWER, Result
from gpulab.course.grading.submissions import printable

# A spreadsheet runs a cell that starts like a formula, and in some countries `;` starts a cell.
_FORMULA = re.compile(r"""(^|;)(?=[\s"]*[=+\-@])""")
_MOST_REASON_CHARACTERS = 1000
_MOST_NAME_BYTES = 200

# Everything is escaped. The policy forbids scripts and fetching all the same.
_HEAD = """<!doctype html>
<html lang="en"><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
body { font: 15px/1.45 system-ui, sans-serif; max-width: 60em; margin: 2em auto; padding: 0 1em }
h2 { font-size: 1.15em; margin: 1.8em 0 0 }
a { color: inherit; text-decoration: none }
.dim { color: #666; font-weight: normal }
.answer { font-size: 12px; background: #f4f4f4; padding: 8px; overflow-x: auto }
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
    student = escape(result.student)
    parts = [
        f"{_HEAD}<title>Feedback for {student}</title><h1>Feedback for {student}</h1>",
        f"<p><b>{result.total} of {len(exercises)} exercises passed.</b> Each answer was judged "
        "as in your notebook, but on other random inputs.</p>",
        *map(display.notice_html, result.work.notes),
        _overview(result, exercises),
    ]
    for exercise in exercises:
        is_judged = result.marks[exercise.name].outcome in display.JUDGED
        if is_judged or exercise.name in result.work.repeated:
            parts.append(_section(result, exercise))
    return "\n".join(parts)


def _overview(result: Result, exercises: Sequence[Exercise]) -> str:
    lessons: dict[str, str] = {}
    for exercise in exercises:
        chip = display.chip(result.marks[exercise.name].outcome, exercise.name)
        lesson = escape(exercise.lesson or "")
        lessons[lesson] = lessons.get(lesson, "") + f'<a href="#{exercise.name}">{chip}</a>'
    key = f"✓ passed · ✗ does not pass · ○ {NO_ANSWER}, or still the starter"
    return display.table([list(row) for row in lessons.items()]) + f'<p class="dim">{key}</p>'


def _section(result: Result, exercise: Exercise) -> str:
    attempt, mark = result.work.attempts[exercise.name], result.marks[exercise.name]
    lines = enumerate(attempt.source.rstrip().split("\n"), 1)
    listing = escape("\n".join(f"{number:>3}  {line}" for number, line in lines))
    repeats = (
        "This exercise is answered more than once. The last answer counts, "
        f"which is the one in {attempt.place}."
    )
    return (
        f'<h2 id="{exercise.name}">{escape(exercise.title)} '
        f'<span class="dim">{exercise.name}</span></h2>'
        + (display.notice_html(repeats) if exercise.name in result.work.repeated else "")
        + mark.html
        + display.fold(
            f"Your answer, from {escape(attempt.place)}",
            f'<pre class="answer">{listing}</pre>',
            is_open=not mark.passed,
        )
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
