"""The page of feedback that each student gets."""

import re
from collections.abc import Sequence

from markupsafe import Markup

from gpulab.course import display
from gpulab.course.exercise import Exercise
from gpulab.course.grading.marks import NO_ANSWER, Result
from gpulab.course.grading.sheets import Points, is_weighted
from gpulab.display import html
from gpulab.display.html import tag
from gpulab.display.listing import listing, numbered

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
body { overflow-wrap: anywhere }
.lesson { display: grid; grid-template-columns: 12em 1fr; align-items: baseline }
@media (max-width: 36em) { .lesson { display: block; margin: .5em 0 } }
h2 { font-size: 1.15em; margin: 1.8em 0 0 }
a { color: inherit; text-decoration: none }
</style>
"""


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


def page_html(result: Result, exercises: Sequence[Exercise], points: Points) -> str:
    """One student's feedback. It holds no hint, solution or seed, and nobody else's work."""
    title = f"Feedback for {result.student}"
    score = f"{result.total} of {len(exercises)} exercises passed"
    if is_weighted(points):
        score += f", for {result.earned(points):.4g} of {sum(points.values()):.4g} points"
    judged = "Each answer was judged as in your notebook, but on other random inputs."
    parts = [
        Markup(_HEAD),
        tag("title", title),
        tag("h1", title),
        html.paragraph(judged, lead=f"{score}."),
        *map(display.notice_html, result.notes),
        _overview(result, exercises),
        *(_section(result, each) for each in exercises if _has_section(result, each.name)),
    ]
    return "\n".join(parts)


def _has_section(result: Result, name: str) -> bool:
    is_judged = result.marks[name].outcome in display.JUDGED
    return is_judged or (name in result.choices and bool(result.choices[name].note))


def _overview(result: Result, exercises: Sequence[Exercise]) -> Markup:
    """Each lesson's exercises. A table would leave them too little room on a phone."""
    lessons: dict[str, list[Markup]] = {}
    for exercise in exercises:
        chip = display.chip(result.marks[exercise.name].outcome, exercise.name)
        if _has_section(result, exercise.name):
            chip = tag("a", chip, href=f"#{exercise.name}")
        lessons.setdefault(exercise.lesson or "", []).append(chip)
    rows = (
        tag("div", tag("span", lesson), tag("div", chips), class_="lesson")
        for lesson, chips in lessons.items()
    )
    key = f"✓ passed · ✗ does not pass · ○ {NO_ANSWER}, or still the starter"
    return html.join(rows, tag("p", html.dim(key)))


def _section(result: Result, exercise: Exercise) -> Markup:
    (attempt, note), mark = result.choices[exercise.name], result.marks[exercise.name]
    lines = numbered(attempt.source)
    rest = len(lines) - _MOST_LISTED_LINES
    answer = [
        listing(lines[:_MOST_LISTED_LINES], language=None),
        html.dim(f"… and {rest:,} more lines") if rest > 0 else None,
    ]
    return html.join(
        tag("h2", exercise.title, " ", html.dim(exercise.name), id=exercise.name),
        display.notice_html(note) if note else None,
        Markup(mark.html),
        html.fold(f"Your answer, from {attempt.place}", answer, is_open=not mark.passed),
    )
