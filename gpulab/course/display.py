"""Tasks and verdicts as HTML, with no script. Colours are translucent, to suit any theme."""

import re
from html import escape

import numpy as np

from gpulab.checker import Finding
from gpulab.course.judging.arithmetic import spell
from gpulab.course.judging.problem import Problem
from gpulab.course.judging.verdict import Cost, Mismatch, Trial, Verdict, number

GREEN, RED, AMBER, BLUE, GREY = "0,158,115", "213,60,30", "230,159,0", "0,114,178", "128,128,128"
_LOOKS = {  # For each outcome: its colour, its sign and its heading.
    "passed": (GREEN, "✓", "Passed"),
    "failed": (RED, "✗", "Does not pass"),
    "not solved yet": (BLUE, "○", "Not solved yet"),
    "cannot judge here": (AMBER, "?", "Cannot judge here"),
}
JUDGED = ("passed", "failed", "cannot judge here")
_SHOWN_ROWS, _SHOWN_COLUMNS, _SHOWN_FINDINGS, _SHOWN_LINES = 6, 10, 3, 4
_CELL = "padding:1px 7px;border:none;line-height:1.5;max-width:none"
_MONO = "font-family:var(--jp-code-font-family,monospace);font-size:12px"


def task_html(problem: Problem) -> str:
    """The statement of an exercise."""
    return page(f"<b>{escape(problem.title)}</b>{_statement(problem)}")


def verdict_html(verdict: Verdict, note: str = "") -> str:
    """A verdict with its evidence. `note` is text to go under the heading."""
    return page(_verdict(verdict, note))


def cell_html(
    problem: Problem, verdict: Verdict, note: str, symptoms: Verdict | None, reveal: bool
) -> str:
    """All that an exercise's cell shows. `symptoms` is the verdict on a starter to be repaired."""
    title = f'<b style="font-size:1.1em">{escape(problem.title)}</b>'
    parts = [fold(title, _statement(problem), is_open=not verdict.passed)]
    parts.append(_verdict(verdict, note, symptoms))
    hints = ""
    for place, hint in reversed(list(enumerate(problem.hints, 1))):
        hints = fold(f"Hint {place} of {len(problem.hints)}", _paragraph(hint) + hints)
    if not verdict.passed:
        parts.append(hints)
    if reveal and problem.solution:
        offer = "Compare with the solution" if verdict.passed else "Show the solution"
        parts.append(fold(offer, _code(problem.solution)))
    return page("".join(parts))


def notice_html(text: str) -> str:
    """A message in place of a verdict."""
    return page(_box(AMBER, _prose(text)))


def page(content: str) -> str:
    """The frame around every output. Its classes keep a `$` from being typeset as mathematics."""
    classes = "gpulab-exercise tex2jax_ignore mathjax_ignore"
    return f'<div class="{classes}" style="max-width:62em;line-height:1.45">{content}</div>'


def fold(summary: str, content: str, is_open: bool = False) -> str:
    """HTML that stays hidden until its summary is clicked."""
    return (
        f'<details{" open" if is_open else ""} style="margin:4px 0">'
        f'<summary style="cursor:pointer;display:list-item">{summary}</summary>{content}</details>'
    )


def chip(outcome: str, name: str) -> str:
    """A small label in the outcome's colour. What has not been judged is grey."""
    colour, sign, _ = _LOOKS[outcome] if outcome in JUDGED else (GREY, "○", "")
    text = f"{sign} {name}"
    style = f"background:rgba({colour},.18);border-radius:10px;padding:1px 9px;margin:2px"
    return f'<span style="{style};display:inline-block;white-space:nowrap">{escape(text)}</span>'


def table(rows: list[list[str]]) -> str:
    """A plain table of HTML cells."""
    cell = f'<td style="{_CELL};text-align:left">{{}}</td>'
    return _table(["".join(map(cell.format, row)) for row in rows])


def _table(rows: list[str]) -> str:
    body = "".join(f'<tr style="background:none">{row}</tr>' for row in rows)
    style = "margin:2px 0;border-collapse:collapse;table-layout:auto;font-size:inherit"
    return f'<table style="{style}">{body}</table>'


def _statement(problem: Problem) -> str:
    parts = [
        _code(block) if block.startswith("    ") else _paragraph(block)
        for block in problem.task.split("\n\n")
    ]
    if "@workgroups" in problem.starter or not (problem.threads or problem.workgroups):
        grid = "as your `// @workgroups` line says"
    elif problem.threads:
        grid = f"`{problem.threads}` threads, rounded up to whole workgroups"
    else:
        grid = f"`{problem.workgroups}` workgroups"
    parts.append(_paragraph(f"{grid}.", "Grid:"))
    if problem.budget:
        sizes = problem.cases()[-1].sizes
        limits = (f"{n:,} {name.replace('_', ' ')}" for name, n in problem.limits(sizes).items())
        parts.append(_paragraph(f"at most {' and '.join(limits)} at {spell(sizes)}.", "Budget:"))
    return "".join(parts)


def _verdict(verdict: Verdict, note: str, symptoms: Verdict | None = None) -> str:
    colour, sign, heading = _LOOKS[verdict.outcome]
    shown = symptoms or verdict
    checks = {"values": shown.values, "safety": shown.safety, "budget": shown.budget}
    chips = [
        chip("passed" if ok else "failed", name)
        for name, ok in checks.items()
        if ok is not None and not shown.error
    ]
    parts = [
        f'<b style="margin-right:12px">{sign} {heading}</b>',
        *chips,
        note and _paragraph(note),
    ]
    if shown.error:
        message, _, line = shown.error.partition("\n\n")
        parts += [*map(_paragraph, message.split("\n")), line and _code(line)]
    where = f"at {shown.unsafe}"
    parts += [_finding(finding, where) for finding in shown.findings[:_SHOWN_FINDINGS]]
    if shown.mismatch:
        parts.append(_mismatch(shown.mismatch))
    if shown.costs:
        parts.append(_costs(shown.costs, shown.trials[-1]))
    if shown.trials:
        parts.append(_report(shown))
    return _box(colour, "".join(parts))


def _finding(finding: Finding, where: str) -> str:
    quote = "\n".join(f"{at.line:>4} | {at.text.strip()}" for at in finding.origins)
    heading = finding.kind.replace("-", " ").capitalize()
    return _paragraph(finding.message, f"{heading} {where}.") + _code(quote)


def _mismatch(mismatch: Mismatch) -> str:
    case = mismatch.trial.case
    at = np.ravel_multi_index(mismatch.first, mismatch.wrong.shape)
    results = [
        _array(f"{mismatch.buffer}, expected", mismatch.expected, at, mismatch.wrong, GREEN),
        _array(
            f"{mismatch.buffer}, got", mismatch.got, at, mismatch.wrong, RED, mismatch.unwritten
        ),
    ]
    inputs = [
        _array(name, values, at if values.shape == mismatch.got.shape else 0)
        for name, values in case.inputs.items()
    ]
    numbers = {name: n for name, n in case.uniforms.items() if name not in case.sizes}
    given = _side_by_side(inputs) + (_paragraph(spell(numbers)) if numbers else "")
    small = all(values.size <= 24 for values in case.inputs.values())
    return (
        _paragraph(str(mismatch), "Wrong values.")
        + _side_by_side(results)
        + fold("The inputs", given, small)
    )


def _side_by_side(parts: list[str]) -> str:
    return f'<div style="display:flex;flex-wrap:wrap;gap:2px 24px">{"".join(parts)}</div>'


def _array(
    label: str,
    values: np.ndarray,
    focus: int | np.integer,
    marked: np.ndarray | None = None,
    colour: str = GREY,
    blank: np.ndarray | None = None,
) -> str:
    """The part of an array around the element `focus`, as a matrix with its indices."""
    width = values.shape[-1]
    rows = _window(int(focus) // width, values.size // width, _SHOWN_ROWS)
    columns = _window(int(focus) % width, width, _SHOWN_COLUMNS)
    digits = 7 if marked is None else 5  # Inputs in full, to redo the case on paper.
    style = f"{_CELL};{_MONO};text-align:right;white-space:nowrap"

    def index(text: object) -> str:
        return f'<td style="{style};opacity:.55">{text}</td>'

    def element(at: int) -> str:
        text = "–" if blank is not None and blank.flat[at] else number(values.flat[at], digits)
        is_marked = marked is not None and marked.flat[at]
        look = f"rgba({colour},.25);font-weight:bold" if is_marked else f"rgba({GREY},.08)"
        return f'<td style="{style};background:{look}">{text}</td>'

    lines = [index("") + "".join(map(index, columns))]
    for row in rows:
        position = ", ".join(map(str, _row(row, values)))
        lines.append(index(position) + "".join(element(row * width + c) for c in columns))
    whole = len(rows) * len(columns) == values.size
    extent = "" if whole else f" (part of {' × '.join(map(str, values.shape))})"
    return f'<div style="overflow-x:auto">{escape(label + extent)}{_table(lines)}</div>'


def _row(row: int, values: np.ndarray) -> tuple:
    return np.unravel_index(row, values.shape[:-1]) if values.ndim > 1 else ()


def _window(focus: int, count: int, size: int) -> range:
    start = max(0, min(focus - size // 3, count - size))
    return range(start, min(start + size, count))


def _costs(costs: list[Cost], trial: Trial) -> str:
    """A bar for each measure, and under one that is over its limit, the lines that spend most."""
    over = not all(cost.ok for cost in costs)
    parts = [_paragraph("", f"{'Over' if over else 'Within'} budget at {trial}.")]
    for cost in costs:
        scale = 180 / max(cost.used, cost.limit, 1)
        bar = (
            '<span style="display:inline-block;height:10px;vertical-align:middle;'
            'width:{:.0f}px;background:rgb({})"></span> {:,}'
        )
        used = bar.format(cost.used * scale, GREEN if cost.ok else RED, cost.used)
        limit = bar.format(cost.limit * scale, GREY, cost.limit)
        parts.append(
            table([[f'<div style="width:8em">{cost.label}</div>', used], ["limit", limit]])
        )
        if not cost.ok and cost.measure != "threads":
            by_line = trial.report.counts_by_line.items()
            spent = sorted(((getattr(c, cost.measure), at) for at, c in by_line), reverse=True)
            lines = [
                f"{count:>9,} on line {at.line:<3}| {at.text.strip()}"
                for count, at in spent[:_SHOWN_LINES]
                if count
            ]
            parts.append(_code("\n".join(lines)))
    return "".join(parts)


def _report(verdict: Verdict) -> str:
    """The checker's own report on the case that says most, open if the answer prints."""
    trial = verdict.mismatch.trial if verdict.mismatch else verdict.unsafe or verdict.trials[-1]
    if not trial.report.printed or not (verdict.mismatch or verdict.unsafe):
        trial = next((trial for trial in verdict.trials if trial.report.printed), trial)
    summary = f"The checker's report at {escape(str(trial))}"
    return fold(summary, trial.report._repr_html_(), bool(trial.report.printed))


def _box(colour: str, content: str) -> str:
    style = f"border-left:4px solid rgb({colour});background:rgba({colour},.05);padding:8px 12px"
    return f'<div style="{style};margin:8px 0">{content}</div>'


def _paragraph(text: str, lead: str = "") -> str:
    lead = f"<b>{escape(lead)}</b> " if lead else ""
    return f'<div style="margin:6px 0">{lead}{_prose(text)}</div>'


def _prose(text: str) -> str:
    style = f"{_MONO};background:rgba({GREY},.15);padding:1px 3px;border-radius:3px"
    return re.sub(r"`([^`]+)`", rf'<code style="{style}">\1</code>', escape(text))


def _code(text: str) -> str:
    style = f"{_MONO};background:rgba({GREY},.1);margin:6px 0;padding:6px 8px;overflow-x:auto"
    return f'<pre style="{style};white-space:pre">{escape(text)}</pre>'
