"""Tasks and verdicts as HTML, with no script."""

from functools import partial

import numpy as np
from markupsafe import Markup

from gpulab.checker import Finding
from gpulab.checker.display import button_place
from gpulab.course.judging.answer import grid_lines
from gpulab.course.judging.arithmetic import spell
from gpulab.course.judging.measures import MEASURES
from gpulab.course.judging.problem import ROUND, Problem
from gpulab.course.judging.verdict import Cost, Mismatch, Trial, Verdict, number
from gpulab.display import html
from gpulab.display.colours import Colour
from gpulab.display.html import bold, fold, join, paragraph, preformatted, tag
from gpulab.runtime.device import device
from gpulab.wgsl.features import spell_features

_LOOKS = {  # For each outcome: its colour, its sign and its heading.
    "passed": (Colour.GREEN, "✓", "Passed"),
    "failed": (Colour.RED, "✗", "Does not pass"),
    "not solved yet": (Colour.BLUE, "○", "Not solved yet"),
    "cannot judge here": (Colour.ORANGE, "?", "Cannot judge here"),
}
JUDGED = ("passed", "failed", "cannot judge here")
UNSAVED = "not saved yet"
_SHOWN_ROWS, _SHOWN_COLUMNS, _SHOWN_FINDINGS, _SHOWN_LINES = 6, 10, 3, 4


def task_html(problem: Problem) -> Markup:
    """The statement of an exercise."""
    return html.page(bold(problem.title), _statement(problem))


def verdict_html(verdict: Verdict, note: str = "") -> Markup:
    """A verdict with its evidence. `note` is text to go under the heading."""
    return html.page(_verdict(verdict, note))


def cell_html(
    problem: Problem, verdict: Verdict, note: str, symptoms: Verdict | None, reveal: bool
) -> Markup:
    """All that an exercise's cell shows. `symptoms` is the verdict on a starter to be repaired."""
    title = tag("b", problem.title, style="font-size:1.1em")
    parts = [fold(title, _statement(problem), is_open=not verdict.passed)]
    parts.append(_verdict(verdict, note, symptoms))
    hints = Markup()
    for place, hint in reversed(list(enumerate(problem.hints, 1))):
        hints = fold(f"Hint {place} of {len(problem.hints)}", paragraph(hint), hints)
    if not verdict.passed:
        parts.append(hints)
    if reveal and problem.solution:
        offer = "Compare with the solution" if verdict.passed else "Show the solution"
        parts.append(fold(offer, preformatted(problem.solution)))
    return html.page(parts)


def starter_html(cell: str) -> Markup:
    """An exercise's cell as it was handed out, folded away."""
    advice = paragraph("To start again, click the text, copy it, and paste it over the whole cell.")
    text = tag("div", preformatted(cell), style="user-select:all;-webkit-user-select:all")
    return html.page(fold("Get the starter back", advice, text))


def cannot_launch(problem: Problem) -> str:
    """Why an answer cannot be launched on the current device, which lacks what it needs."""
    lacking = spell_features(problem.missing_features)
    return f"It cannot be launched here, because {device().name} has no {lacking}."


def notice_html(text: str, colour: str = Colour.ORANGE) -> Markup:
    """A message in place of a verdict."""
    return html.page(html.notice(colour, html.prose(text)))


def show(text: str, page: str) -> None:
    """Put an output under the running cell, as text and as HTML."""
    from IPython.display import display

    display({"text/plain": text, "text/html": str(page)}, raw=True)


def chip(outcome: str, name: str) -> Markup:
    """A small label in the outcome's colour. What has not been judged is grey."""
    colour, sign, _ = _LOOKS[outcome] if outcome in JUDGED else (Colour.GREY, "○", "")
    if outcome == UNSAVED:
        colour, sign, name = Colour.ORANGE, "✓", f"{name} ({UNSAVED})"
    shape = "border-radius:10px;padding:1px 9px;margin:2px;display:inline-block;white-space:nowrap"
    return tag("span", f"{sign} {name}", style=f"{html.shade(colour)};{shape}")


def _statement(problem: Problem) -> Markup:
    parts = [_block(block) for block in problem.task.split("\n\n")]
    if problem.needs:
        parts.append(paragraph(problem.needs_note))
    return join(parts, _launches(problem), _budget(problem))


def _block(text: str) -> Markup:
    """Code, a list or a paragraph, told apart as in Markdown."""
    if text.startswith("    "):
        return preformatted(text)
    if text.startswith("- "):
        items = (tag("li", html.prose(item)) for item in text[2:].split("\n- "))
        return tag("ul", items, style="margin:6px 0")
    return paragraph(text)


def _launches(problem: Problem) -> Markup:
    def grid(entry_point: str) -> str:
        formula, unit = problem.grid_formula(entry_point)
        if not formula or entry_point in chosen:
            return "as your `// @workgroups` line says"
        if formula == "1":
            unit = unit.removesuffix("s")
        rounded = ", rounded up to whole workgroups" if unit == "threads" else ""
        return f"`{formula}` {unit}{rounded}"

    names = problem.entry_points
    chosen = grid_lines(problem.starter, names)
    if len(names) == 1:
        text, lead = f"{grid(names[0])}.", "Grid:"
    elif set(names) <= set(chosen):
        listed = ", then ".join(f"`{name}`" for name in names)
        text, lead = f"{listed}, each as its `// @workgroups` line says.", "Launches:"
    else:
        text = "; then ".join(f"`{name}`, {grid(name)}" for name in names) + "."
        lead = "Launches:"
    if problem.rounds is not None:
        text += f" This is done `{problem.rounds}` times, while `{ROUND}` counts from 0."
    return paragraph(text, lead)


def _budget(problem: Problem) -> Markup:
    """The limits of the exercise's own lesson, and folded away, those on sharing out the work."""
    if not problem.budget:
        return Markup()
    case = next(case for case in problem.cases() if case.has_budget)
    own: list[str] = []
    general: list[str] = []
    for name, limit in problem.limits(case.known).items():
        measure = MEASURES[name]
        bound = "at least" if measure.is_minimum else "at most"
        phrase = f"{bound} {measure.spell(limit)} {measure.label}"
        (general if measure.is_general and name not in problem.featured else own).append(phrase)
    where = spell(case.sizes)
    parts = [paragraph(f"{'; '.join(own)}.", f"Budget at {where}:")] if own else []
    if general:
        limits = paragraph(f"At {where}: {'; '.join(general)}.")
        parts.append(fold("The threads must share the work", limits))
    return join(parts)


def _verdict(verdict: Verdict, note: str, symptoms: Verdict | None = None) -> Markup:
    colour, sign, heading = _LOOKS[verdict.outcome]
    shown = symptoms or verdict
    checks = {"values": shown.values, "safety": shown.safety, "budget": shown.budget}
    chips = [
        chip("passed" if ok else "failed", name)
        for name, ok in checks.items()
        if ok is not None and not shown.error
    ]
    parts = [
        tag("b", f"{sign} {heading}", style="margin-right:12px"),
        *chips,
        note and paragraph(note),
    ]
    if shown.error:
        message, _, line = shown.error.partition("\n\n")
        parts += [*map(paragraph, message.split("\n")), line and preformatted(line)]
    where = f"at {shown.unsafe}"
    parts += [_finding(finding, where) for finding in shown.findings[:_SHOWN_FINDINGS]]
    if shown.mismatch:
        parts.append(_mismatch(shown.mismatch))
    if shown.measured:
        parts.append(_costs(shown, shown.measured))
    if shown.trials:
        parts.append(_report(shown))
    return html.notice(colour, parts)


def _finding(finding: Finding, where: str) -> Markup:
    quote = "\n".join(f"{at.shown_line:>4} | {at.text.strip()}" for at in finding.origins)
    heading = finding.kind.replace("-", " ").capitalize()
    lead = [bold(f"{heading} {where}."), button_place(finding)]
    return join(
        tag("div", lead, style="margin-top:6px"), paragraph(finding.message), preformatted(quote)
    )


def _mismatch(mismatch: Mismatch) -> Markup:
    case = mismatch.trial.case
    at = np.ravel_multi_index(mismatch.first, mismatch.wrong.shape)
    wanted = "one right result" if mismatch.objection else "expected"
    result = partial(_array, focus=at, marked=mismatch.wrong, in_hex=mismatch.buffer in case.in_hex)
    results = [
        result(f"{mismatch.buffer}, {wanted}", mismatch.expected, colour=Colour.GREEN),
        result(
            f"{mismatch.buffer}, got", mismatch.got, colour=Colour.RED, blank=mismatch.unwritten
        ),
    ]
    inputs = [
        _array(
            name,
            values,
            at if values.shape == mismatch.got.shape else 0,
            in_hex=name in case.in_hex,
        )
        for name, values in case.inputs.items()
    ]
    numbers = {name: n for name, n in case.uniforms.items() if name not in case.sizes}
    given = [html.side_by_side(inputs), paragraph(spell(numbers)) if numbers else None]
    small = all(values.size <= 24 for values in case.inputs.values())
    return (
        paragraph(str(mismatch), "Wrong values.")
        + html.side_by_side(results)
        + fold("The inputs", given, is_open=small)
    )


def _array(
    label: str,
    values: np.ndarray,
    focus: int | np.integer,
    marked: np.ndarray | None = None,
    colour: str = Colour.GREY,
    blank: np.ndarray | None = None,
    in_hex: bool = False,
) -> Markup:
    """The part of an array around the element `focus`, as a matrix with its indices."""
    width = values.shape[-1]
    rows = _window(int(focus) // width, values.size // width, _SHOWN_ROWS)
    columns = _window(int(focus) % width, width, _SHOWN_COLUMNS)
    digits = 7 if marked is None else 5  # Inputs in full, to redo the case on paper.

    def element(at: int) -> Markup:
        is_blank = blank is not None and blank.flat[at]
        text = "–" if is_blank else number(values.flat[at], digits, in_hex)
        if marked is None or not marked.flat[at]:
            return join(text)
        return tag("b", text, style=f"{html.shade(colour, 0.25)};padding:1px 4px;margin:0 -4px")

    lines = [[Markup(), *(html.dim(str(column)) for column in columns)]]
    for row in rows:
        position = html.dim(", ".join(map(str, _row(row, values))))
        lines.append([position, *(element(row * width + column) for column in columns)])
    whole = len(rows) * len(columns) == values.size
    extent = "" if whole else f" (part of {' × '.join(map(str, values.shape))})"
    grid = html.table(lines, [f"{html.RIGHT};{html.MONO}"])
    return tag("div", label, extent, grid, style="max-width:100%")


def _row(row: int, values: np.ndarray) -> tuple:
    return np.unravel_index(row, values.shape[:-1]) if values.ndim > 1 else ()


def _window(focus: int, count: int, size: int) -> range:
    start = max(0, min(focus - size // 3, count - size))
    return range(start, min(start + size, count))


def _costs(verdict: Verdict, trial: Trial) -> Markup:
    """Each limit that was missed, with its cause. If none was, those of the exercise's lesson."""
    missed = [cost for cost in verdict.costs if not cost.ok]
    met = (cost for cost in verdict.costs if cost.ok)
    own = [cost for cost in met if cost.is_featured or not MEASURES[cost.measure].is_general]
    if not missed and not own:
        return Markup()
    parts = [paragraph("", f"{'Over' if missed else 'Within'} budget at {trial}.")]
    listings: list[str] = []
    for cost, advice in zip(missed, verdict.advice, strict=True):
        lines = _spenders(trial, MEASURES[cost.measure].by_line)
        is_new = bool(lines) and lines not in listings
        parts.append(
            join(advice and paragraph(advice), _bars(cost), preformatted(lines) if is_new else None)
        )
        listings.append(lines)
    return join(parts, [_bars(cost) for cost in own])


def _bars(cost: Cost) -> Markup:
    measure, longest = MEASURES[cost.measure], max(cost.used, cost.limit) or 1

    def bar(amount: float, colour: str) -> Markup:
        size = f"height:10px;width:{180 * amount / longest:.0f}px"
        return tag("span", style=f"display:inline-block;{size};background:{colour}")

    used = bar(cost.used, Colour.GREEN if cost.ok else Colour.RED)
    bound = "at least" if measure.is_minimum else "at most"
    rows = [
        ["yours", join(used, f" {measure.spell(cost.used)} {cost.label}")],
        [bound, join(bar(cost.limit, Colour.GREY), f" {measure.spell(cost.limit)}")],
    ]
    return html.table(rows, [f"{html.LEFT};width:5em", html.LEFT])


def _spenders(trial: Trial, count: str | None) -> str:
    """The lines that spend most of one of the checker's counts, or of its measures of work."""
    lines = (*trial.report.counts_by_line.items(), *trial.report.work_by_line.items())
    spent = [(getattr(line, count, 0), at) for at, line in lines] if count else []
    return "\n".join(
        f"{amount:>9,} on line {at.shown_line:<3}| {at.text.strip()}"
        for amount, at in sorted(spent, key=lambda pair: -pair[0])[:_SHOWN_LINES]
        if amount
    )


def _report(verdict: Verdict) -> Markup:
    """The checker's report on the case that failed, or else on one that prints. Prints open it."""
    last = verdict.measured or verdict.trials[-1]
    trial = verdict.mismatch.trial if verdict.mismatch else verdict.unsafe or last
    if not trial.report.printed or not (verdict.mismatch or verdict.unsafe):
        trial = next((trial for trial in verdict.trials if trial.report.printed), trial)
    summary = f"The checker's report at {trial}"
    return fold(summary, Markup(trial.report._repr_html_()), is_open=bool(trial.report.printed))
