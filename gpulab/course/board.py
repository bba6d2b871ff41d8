"""The scoreboard: a student's attempts at a project, each beside the library."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import ipywidgets
from IPython.display import HTML
from markupsafe import Markup

from gpulab.browser.link import Link
from gpulab.browser.recording import Reference, record
from gpulab.browser.speed import with_speed
from gpulab.browser.words import failure, remark, row_html
from gpulab.course.judging.arithmetic import spell
from gpulab.course.project import Project
from gpulab.course.scoring import (
    Score,
    Times,
    find_project,
    library_estimate,
    library_launcher,
    score,
)
from gpulab.course.session import tried_here
from gpulab.course.timing import launcher
from gpulab.display import html
from gpulab.display.colours import Colour
from gpulab.display.still import Still
from gpulab.display.units import format_time
from gpulab.errors import ArgumentTypeError
from gpulab.estimator.result import WAITS_FOR, rough_time
from gpulab.lab.explore.view import Image
from gpulab.lessons.projects import plot_attempts
from gpulab.perf.compare import Tolerance
from gpulab.perf.trial import Row
from gpulab.runtime.device import device

_SHOWN_ATTEMPTS, _SHOWN_ADVICE, _NOTE_CHARACTERS = 6, 2, 28
_SECONDS = 0.2


@dataclass(eq=False)
class Attempt:
    """One answer. `in_page` is its time in the browser, once that has been asked for."""

    number: int
    source: str
    note: str
    score: Score
    in_page: Times | None = None


_attempts: dict[Project, list[Attempt]] = defaultdict(list)


def with_latest(name: str, note: str) -> "Scoreboard":
    """The board, after scoring the last answer that was run. One seen before keeps its row."""
    project = find_project(name)
    if not isinstance(note, str):
        raise ArgumentTypeError(f"scoreboard: a note is text, not {note!r}.")
    source, attempts = tried_here.get(project.name, project.starter), _attempts[project]
    latest = next((each for each in attempts if each.source.strip() == source.strip()), None)
    if latest is None:
        latest = Attempt(len(attempts) + 1, source, "", score(project.name, source))
        attempts.append(latest)
    is_starter = source.split() == project.starter.split()
    latest.note = "the starter" if is_starter else note or latest.note
    return Scoreboard(project, list(attempts), latest)


class Scoreboard(Still, ipywidgets.VBox):
    """It has all the `attempts`, the `latest`, and the `best` that passes, or None."""

    _how_to_revive = "A saved scoreboard. Run the project's cell and then this one for a new one."

    def __init__(self, project: Project, attempts: list[Attempt], latest: Attempt) -> None:
        self._project, self.attempts, self.latest = project, attempts, latest
        passing = [each for each in attempts if each.score.percent is not None]
        self.best = max(passing, key=lambda each: each.score.percent or 0, default=None)
        self._picture = self._plot()
        self._page_rows: dict[str, Row] = {}
        self.button = ipywidgets.Button(layout={"width": "max-content"})
        self.button.on_click(lambda _: self._start())
        self._text, self.link = ipywidgets.HTML(), Link(self._draw)
        super().__init__([self._text, self.button, self.link])
        self._draw()

    def static(self) -> HTML:
        return HTML(self._text.value)

    def __repr__(self) -> str:
        return f"Scoreboard({self._project.name}: {self.latest.score!r})"

    def _start(self) -> None:
        self.link.forget()
        self._page_rows = {}
        with_speed(self.link, self._submit, partial(self._done, "yours", {}))
        self._draw()

    def _submit(self, speed: float) -> None:
        project, estimated = self._project, self.latest.score.estimated
        assert self.link.gpu and estimated
        try:
            slower = max(estimated.yours, estimated.library)
            # A shorter input would be simulated whole first, and a slow answer taken for endless.
            length = max(project.fitting_length(slower, speed), project.full_length // 4)
            case = project.scored_case(length)
            tolerance = Tolerance(case.rtol, max(case.atol.values()))
            reference = Reference(tuple(case.expected.values()), tolerance)
            for whose, launch in [
                ("yours", launcher(project.kernel(self.latest.source), case)),
                ("library", library_launcher(project, case)),
            ]:
                job = record(launch, reference, self.link.gpu)
                self.link.submit(job, _SECONDS, partial(self._done, whose, case.sizes))
        except Exception as error:  # Jupyter hides what a callback raises.
            self._done("yours", {}, failure(error))

    def _done(self, whose: str, sizes: Mapping[str, float], row: Row) -> None:
        self._page_rows[whose] = row
        times = {name: x.timing.median for name, x in self._page_rows.items() if x.timing}
        if len(times) == 2:
            self.latest.in_page = Times(times["yours"], times["library"], sizes)
        self._draw()

    def _draw(self) -> None:
        # As elsewhere, the page's GPU is offered only where Python has none.
        gpu = self.link.gpu if device().is_software and self.latest.score.estimate else None
        self.button.description = f"Time attempt {self.latest.number} on {gpu.name}" if gpu else ""
        self.button.layout.display = None if gpu else "none"
        self._text.value = html.page(
            self._headline(), self._picture, self._table(), self._remarks(), self._advice()
        )
        self._keep_still()

    def _headline(self) -> Markup:
        latest, best = self.latest, self.best
        lead, colour, text = f"Attempt {latest.number}", Colour.GREEN, ""
        if latest.score.refusal:
            colour, lead, text = Colour.RED, f"{lead} gets no score.", latest.score.refusal
        elif latest.score.percent is None:
            colour, lead = Colour.BLUE, f"{lead} is right, but below the pass mark."
            text = "Its share is in brackets, and is not a score yet."
        else:
            lead = f"{lead} scores {latest.score.percent}%."
            text = "That is its estimated speed on an H100, where the library's is 100%."
        if self._project.name not in tried_here:
            text += " This is the starter: to score your answer, run its cell and then this one."
        if best and best is not latest:
            text += f" Your best is attempt {best.number}, with {best.score.percent}%."
        return html.notice(colour, html.bold(lead), " ", html.prose(text))

    def _plot(self) -> Markup:
        times = {x.number: x.score.estimated.yours for x in self.attempts if x.score.estimated}
        passing = {each.number for each in self.attempts if each.score.percent is not None}
        library = library_estimate(self._project, 0).seconds
        figure = plot_attempts(times, passing, len(self.attempts), library)
        return Image.of(figure).html("The estimated time of each attempt, and the library's")

    def _table(self) -> Markup:
        """The latest and the best attempt, and the last few others, those with a time first."""

        def claim(x: Attempt) -> tuple[bool, bool, int]:
            return x in (self.latest, self.best), x.score.estimated is not None, x.number

        ranked = sorted(self.attempts, key=claim)
        shown = sorted(ranked[-_SHOWN_ATTEMPTS:], key=lambda each: each.number)
        headings = ["Attempt", "Estimate, H100", "Score", "Measured here", "Share here"]
        if any(each.in_page for each in shown):
            headings += ["In this browser", "Share there"]
        rows = [headings, *(_cells(each)[: len(headings)] for each in shown)]
        shades = {1 + shown.index(self.latest): Colour.SKY}
        table = html.table(rows, (html.LEFT, html.RIGHT), headings=1, shades=shades)
        has_mark = any(cell.endswith("*") for row in rows for cell in row[1:])
        footnote = html.dim("* On a shorter input, for both kernels.") if has_mark else None
        return html.tag("div", table, footnote, style="font-size:13px")

    def _remarks(self) -> html.Content:
        def against(where: str, times: Times | None) -> str:
            return (
                f" {where}, at {spell(times.sizes)}: {format_time(times.library)}." if times else ""
            )

        result = self.latest.score
        if result.estimated is None:
            return None
        text = f"The library takes an estimated {rough_time(result.estimated.library)}."
        text += against(f"On {device().name}", result.measured)
        text += against("In this browser", self.latest.in_page)
        if device().is_software:
            text += " A software adapter's times say little about a GPU's."
        failed = [row_html(row, True) for row in self._page_rows.values() if not row.timing]
        return [remark(text), failed, remark("Timing…") if self.link.is_waiting else None]

    def _advice(self) -> html.Content:
        if (estimate := self.latest.score.estimate) is None:
            return None
        launches = " · ".join(
            f"`{launch.name}` {rough_time(launch.seconds)} ({WAITS_FOR[launch.bound]})"
            for launch in estimate.launches
        )
        lines = [html.tag("div", html.prose(launches))]
        for advice in estimate.advice[:_SHOWN_ADVICE]:
            lines.append(html.tag("div", html.prose(f"In `{advice.kernel}`, {advice.message}.")))
            lines.append(html.preformatted(advice.origin.text.strip()))
        lines += [html.tag("div", html.prose(note)) for note in estimate.notes]
        whole = html.fold("The whole estimate", Markup(estimate._repr_html_()))
        return html.tag("div", html.notice(Colour.PURPLE, lines, whole), style="font-size:13px")


def _cells(attempt: Attempt) -> list[str]:
    result, note = attempt.score, attempt.note
    if len(note) > _NOTE_CHARACTERS:
        note = note[: _NOTE_CHARACTERS - 1] + "…"
    cells = [f"{attempt.number}. {note}", "–", "none"]
    if result.estimated:
        share = _percent(result.estimated.share)
        is_score = result.percent is not None
        cells[1:] = rough_time(result.estimated.yours), share if is_score else f"({share})"
    for times in (result.measured, attempt.in_page):
        mark = "*" if times and _is_short(times, result) else ""
        cells += [format_time(times.yours) + mark, _percent(times.share)] if times else ["–", "–"]
    return cells


def _is_short(times: Times, result: Score) -> bool:
    """Whether they are for a shorter input than the scored one."""
    return result.estimated is not None and times.length < result.estimated.length


def _percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.01 else f"{share:.1%}"
