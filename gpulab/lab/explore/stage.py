"""The work behind `explore`: run one setting, and draw everything that depends only on it."""

import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gpulab.browser.hangs import DANGEROUS
from gpulab.checker import check
from gpulab.display.style import Plot, styled
from gpulab.errors import ArgumentTypeError
from gpulab.lab.explore.pictures import absolute_errors, draw_error, draw_result
from gpulab.lab.explore.view import Image, View
from gpulab.perf.space import Config, Space, per_config
from gpulab.perf.trial import Outcome, Row, Trials, explain
from gpulab.runtime.device import Device

PANEL_HEIGHT = 2.2  # This and the widths are in inches.
_PANEL_WIDTH, _PICTURE_WIDTH, _WHOLE_WIDTH = 2.8, 3.0, 8.6
_MOST_SOURCES = 4


class Picture:
    """A caller's drawing function, whose first parameter says what it wants to draw on."""

    def __init__(self, draw: Callable[..., Any], space: Space) -> None:
        if not callable(draw):
            raise ArgumentTypeError(
                f"explore: a picture is a function such as lambda ax, tile: ..., not {draw!r}."
            )
        parameters = inspect.signature(draw).parameters
        names = [name for name, p in parameters.items() if p.kind != p.VAR_KEYWORD]
        self._canvas = names[0] if names and names[0] not in (*space, "result") else None
        self.needs_result = "result" in names and "result" not in space
        known = {**space, "result": []} if self.needs_result else space
        self._draw = per_config("explore: the picture", draw, known, int(bool(self._canvas)))

    def figure(self, config: Config, outputs: list[np.ndarray] | None, width: float) -> Figure:
        if self.needs_result and outputs:
            config = {**config, "result": outputs[0] if len(outputs) == 1 else tuple(outputs)}
        if self._canvas is None:
            if not isinstance(figure := self._draw(config), Figure):
                raise ArgumentTypeError("it takes no `ax` or `fig`, so it must return a Figure.")
            return figure
        if self._canvas in ("fig", "figure"):
            self._draw(config, figure := Plot((_WHOLE_WIDTH, 2.6), layout="constrained"))
        else:
            figure = Plot((width, PANEL_HEIGHT), layout="constrained")
            self._draw(config, figure.subplots())
        return figure


@dataclass
class Stage:
    """Makes the view of a setting. `parts` holds those of result, error and source to show."""

    trials: Trials
    is_permitted: Callable[[Config], bool]
    small_problem: Callable[[Config], Any] | None
    pictures: list[Picture]
    parts: set[str]
    on_run: Callable[[Row], None] | None = None  # Called before the drawing, which is slow.

    def view(self, config: Config, seconds: float | None) -> tuple[View, Device | None]:
        """Run the setting, and time it unless `seconds` is None."""
        if not self.is_permitted(config):
            return View(Row(config, "illegal", message="The restrictions rule it out.")), None
        view = View(Row(config, "ok"))
        check_failure = self._check(view)
        faulty = view.sources
        if any(finding.kind in DANGEROUS for finding in view.findings):
            outcome = Outcome(
                Row(config, "error", message="It was not run: it could hang the GPU.")
            )
        else:
            outcome = self.trials.run(config, seconds, keep_outputs=True)
        view.row, view.value = outcome.row, outcome.text
        if self.on_run:
            self.on_run(view.row)
        has_run = view.status in ("ok", "wrong")
        if check_failure and has_run:
            view.problems.append(f"There are no counts. {check_failure}")
        if "source" in self.parts:
            sources = list(outcome.sources.items())[:_MOST_SOURCES]
            view.source = "\n".join(source.shown_text for source, _ in sources)
            view.sources = faulty | {s: name for s, name in sources if name not in faulty.values()}
        else:
            view.sources = {}
        with styled():
            self._draw_outputs(view, outcome)
            view.images = self._draw_pictures(view, outcome, has_run) | view.images
        return view, outcome.device

    def _check(self, view: View) -> str:
        if (small_problem := self.small_problem) is None:
            return ""
        try:
            report = check(lambda: small_problem(view.config))
        except Exception as error:
            return explain(error)
        view.counts, view.findings = report.counts, report.findings
        faulty = {finding.kernel for finding in report.findings}
        view.sources = {run.source: run.name for run in report.launches if run.name in faulty}
        return ""

    def _draw_outputs(self, view: View, outcome: Outcome) -> None:
        """Of several outputs, the first that is wrong is drawn, or else the first."""
        outputs, wanted = outcome.outputs or [], outcome.wanted or []
        pairs = [
            (got, want.reshape(got.shape))
            for got, want in zip(outputs, wanted, strict=False)
            if got.shape == want.shape or got.size == want.size == 1
        ]
        errors = [absolute_errors(*pair) for pair in pairs]
        failing = [self.trials.tolerance.mismatches(*pair) for pair in pairs]
        chosen = next((at for at, mask in enumerate(failing) if mask.any()), 0)
        if pairs:
            view.error = max(float(error.max(initial=0)) for error in errors)
        if not outputs:
            return
        got = pairs[chosen][0] if pairs else outputs[0]
        if "result" in self.parts and got.size == 1:
            view.value = f"Result: {got.item():.8g}"
        if "result" in self.parts and got.size > 1:
            view.images["result"] = _panel(lambda ax: draw_result(ax, got))
        if "error" in self.parts and got.size > 1 and pairs:
            view.images["error"] = _panel(
                lambda ax: draw_error(ax, errors[chosen], failing[chosen])
            )

    def _draw_pictures(self, view: View, outcome: Outcome, has_run: bool) -> dict[str, Image]:
        """A setting that cannot run is still drawn if possible, since the picture may show why."""
        images = {}
        has_panels = self.parts & {"result", "error"} and (view.images or not has_run)
        width = _PICTURE_WIDTH if has_panels or len(self.pictures) > 2 else _WHOLE_WIDTH / 2
        for number, picture in enumerate(self.pictures, 1):
            try:
                with _closing_new_figures():
                    figure = picture.figure(view.config, outcome.outputs, width)
                image = Image.of(figure)
                images["picture" if number == 1 else f"picture {number}"] = image
            except Exception as error:
                if has_run:
                    view.problems.append(f"The picture failed: {explain(error)}")
        return images


@contextmanager
def _closing_new_figures() -> Iterator[None]:
    """pyplot would hold a figure for every move of a slider, and show each below the widget too."""

    def open_figures() -> set[int]:
        pyplot = sys.modules.get("matplotlib.pyplot")
        return set(pyplot.get_fignums()) if pyplot else set()

    before = open_figures()
    try:
        yield
    finally:
        for number in open_figures() - before:
            sys.modules["matplotlib.pyplot"].close(number)


def _panel(draw: Callable[[Axes], None]) -> Image:
    """The margins are fixed, so that nothing jumps as a slider moves. That is quicker too."""
    figure = Plot((_PANEL_WIDTH, PANEL_HEIGHT))
    ax = figure.add_axes((0.2, 0.16, 0.58, 0.73))
    draw(ax)
    if not ax.images:  # A line plot needs no room for a colour bar, but more for its tick labels.
        ax.set_position((0.25, 0.16, 0.7, 0.73))
    return Image.of(figure)
