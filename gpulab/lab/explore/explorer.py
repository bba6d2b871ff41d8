"""`explore`: a sweep with sliders."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import ipywidgets
import traitlets
from IPython import get_ipython
from IPython.display import HTML
from markupsafe import Markup

from gpulab.browser.problems import Larger, Problem
from gpulab.display.html import bold, notice, tag
from gpulab.display.still import Still
from gpulab.display.style import Colour
from gpulab.errors import ArgumentError, ArgumentTypeError
from gpulab.lab.explore import page
from gpulab.lab.explore.edits import code_behind
from gpulab.lab.explore.estimates import Estimates
from gpulab.lab.explore.exploration import Exploration, Key
from gpulab.lab.explore.in_browser import PageTimings, wants_page
from gpulab.lab.explore.stage import Picture, Stage
from gpulab.lab.explore.timing_plot import TimingPlot
from gpulab.lab.explore.view import View
from gpulab.perf.compare import Tolerance
from gpulab.perf.plots import Chart, series_kind
from gpulab.perf.space import (
    Config,
    Restrictions,
    Space,
    checked_space,
    describe,
    label,
    per_config,
    permitted,
    plain,
    plain_values,
    position,
)
from gpulab.perf.sweep import Recorded, Sweep, find_recording
from gpulab.perf.timing import require_seconds
from gpulab.perf.trial import Amount, Row, Trials, explain

_MOST_BUTTON_CHARACTERS = 60


def explore(
    fn: Callable[..., Any],
    space: Mapping[str, Iterable[Any]],
    reference: Any = None,
    *,
    rtol: float | None = None,
    atol: float | None = None,
    restrictions: Restrictions = None,
    seconds: float = 0.1,
    flops: Amount = None,
    bytes: Amount = None,
    description: str = "",
    start: Config | None = None,
    check: Callable[..., Any] | None = None,
    picture: Callable[..., Any] | Sequence[Callable[..., Any]] = (),
    estimate: Callable[..., Any] | bool = True,
    gpu: Any = "H100",
    browser: bool | None = None,
    larger: Larger | None = None,
    timing: bool = True,
    result: bool = True,
    error: bool = True,
    source: bool = True,
    recorded: Recorded = None,
    over: str | Sequence[str] = (),
    kind: str | None = None,
    metric: str = "time",
    units: Mapping[str, str] | None = None,
) -> "Explorer":
    """A control for each parameter of `space`. Moving one runs `fn(**config)` and shows it all.

    The arguments up to `description` are `sweep`'s, and those from `recorded` on `Sweep.plot`'s.

    Args:
        start: the first setting. By default, each parameter's first value.
        check: `fn` on a small problem, to run under the checker for its counts and findings.
        picture: a function, or several, such as `lambda ax, tile: ...`. It draws on a matplotlib
            Axes, or on a Figure if its first parameter is `fig`, or with neither returns a Figure.
            A parameter `result` gets the output of `fn` in NumPy.
        estimate: False for no estimate on the card `gpu`, or `fn` on a problem of full size.
        browser: whether to time on the GPU behind the page. None: if it has one and Python has not.
        larger: a function of that GPU's speed, which returns a `browser.Problem` to time there.
        timing, result, error, source: False leaves that part out.

    >>> explore(lambda tile: matmul(a, b, kernel="tiled", tile=tile), {"tile": [8, 16]}, want)
    """
    lists = checked_space("explore", fn, space)
    require_seconds("explore", seconds)
    if not (check is None or callable(check)):
        raise ArgumentTypeError(
            f"explore: check is a function like fn, on a small problem, not {check!r}."
        )
    pictures: Any = picture if isinstance(picture, list | tuple | None) else [picture]
    shown = {"result": result, "error": error, "source": source}
    stage = Stage(
        Trials(fn, lists, reference, Tolerance(rtol, atol), flops, bytes),
        permitted("explore", lists, restrictions),
        check and per_config("explore: check", check, lists),
        [Picture(draw, lists) for draw in pictures or ()],
        {part for part, is_shown in shown.items() if is_shown},
    )
    chart = _with_defaults(Chart.checked(lists, over, kind, metric, units), lists)
    sweep = Sweep(lists, [], str(description))
    exploration = Exploration(stage, sweep, seconds if timing else None)
    if estimate is not False and (timing or estimate is not True):
        exploration.estimates = Estimates(estimate, gpu, stage.trials, lists, stage.is_permitted)
    in_page = None
    if wants_page(browser, larger, timing):
        work: dict[str, Any] = {"flops": flops, "bytes": bytes, "description": description}
        own = Problem(fn, reference, rtol=rtol, atol=atol, **work)
        in_page = PageTimings(exploration, chart, own, larger, takes_software=bool(browser))
    functions = [fn, reference, check, estimate, larger, *(pictures or ())]
    return Explorer(exploration, chart, recorded, start or {}, functions, in_page)


class Explorer(Still, ipywidgets.VBox):
    """The widget. `controls` are its sliders by name, and `shown` is the `View` on display.

    `sweep` holds every setting tried so far, and `in_page.sweep` those that the browser has timed.
    """

    shown: Any = traitlets.Any()
    _shell: Any = None

    def __init__(
        self,
        exploration: Exploration,
        chart: Chart,
        recorded: Recorded,
        start: Config,
        functions: Sequence[Any],
        in_page: PageTimings | None = None,
    ) -> None:
        super().__init__()
        self.in_page = in_page
        self.sweep = sweep = exploration.sweep
        self._exploration, self._chart, self._functions = exploration, chart, functions
        self._code = code_behind(*functions)
        self._is_setting = False
        self._shown_key: Key | None = None
        self.controls = {name: _control(name, values) for name, values in sweep.space.items()}
        self._build()
        self._move(start)
        self._plots: dict[str, TimingPlot] = {}
        if exploration.seconds is not None:
            self._plots["timing"] = TimingPlot(sweep, sweep, chart)
        if (recording := find_recording(recorded)) is not None:
            self._plots["recorded"] = TimingPlot(recording, sweep, chart, self._plain(self._key))
        self._update()
        self._shell = get_ipython()
        if self._shell:
            self._shell.events.register("post_run_cell", self._after_cell)

    def set(self, /, **config: Any) -> View:
        """Move some of the controls, as a user would, and return what is then shown."""
        self._move(config)
        self._update()
        return self.shown

    def _move(self, config: Config) -> None:
        space = self.sweep.space
        for name, value in config.items():
            if name not in space:
                raise ArgumentError(f"explore has no parameter {name!r}, only {', '.join(space)}.")
            if position(space[name], value) is None:
                values = ", ".join(map(label, space[name]))
                raise ArgumentError(f"explore: {name} can be {values}, but not {value!r}.")
        self._is_setting = True
        try:
            for name, value in config.items():
                self.controls[name].index = position(space[name], value)
        finally:
            self._is_setting = False

    def try_all(self) -> "Explorer":
        """Fill in the timing plot: try every setting that it has a place for."""
        keys = [self._key]
        for axis, (name, values) in enumerate(self.sweep.space.items()):
            if name in self._chart.over:
                keys = [_moved(key, axis, at) for key in keys for at in range(len(values))]
        self._drop_if_edited()
        try:
            for number, key in enumerate(keys, 1):
                if key not in self._exploration.rows:
                    self._say(f"Trying {self._describe(key)} ({number} of {len(keys)})…")
                    self._exploration.view(key)
                    self._code = code_behind(*self._functions)
                    self._show(self._key)
                self._ask_page(key)
        except KeyboardInterrupt:
            self._interrupted(key)
            raise
        self._update()
        return self

    def static(self) -> HTML:
        """What is on display, as HTML that needs no kernel. An exported notebook shows this."""
        config = self.shown.config
        settings = " · ".join(f"{name} = {label(value)}" for name, value in config.items())
        rows = (Markup(row.value) for row in self._rows)
        return HTML(str(tag("div", bold(settings), rows)))

    def close(self) -> None:
        # This also runs as Python exits, when get_ipython() could import nothing.
        if self._shell and self._after_cell in self._shell.events.callbacks["post_run_cell"]:
            self._shell.events.unregister("post_run_cell", self._after_cell)
        if self.in_page:
            self.in_page.link.close()
        super().close()

    def __repr__(self) -> str:
        return f"Explorer({self.shown.row!r})"

    def _build(self) -> None:
        wrapping = {"flex_flow": "row wrap", "align_items": "center"}
        tools = list(self.controls.values())
        for control in tools:
            control.observe(self._on_move, "index")
        self._again = ipywidgets.Button(description="Run again", layout={"width": "90px"})
        self._again.on_click(lambda _: _interruptibly(self._update))
        tools.append(self._again)
        if self._exploration.seconds is not None:
            tools.append(ipywidgets.Button(description="Try all", layout={"width": "80px"}))
            tools[-1].on_click(lambda _: _interruptibly(self.try_all))
        controls = ipywidgets.Box(tools, layout=wrapping)
        controls.add_class("gpulab-controls")
        self._rows = [ipywidgets.HTML(layout={"margin": "0"}) for _ in range(4)]
        style = ipywidgets.HTML(page.STYLE, layout={"display": "none"})
        self.children = [controls, *self._rows, style]
        if self.in_page:
            self.children = [*self.children, self.in_page.link]
            self.in_page.on_hello = lambda: self._hear_from_page(asks=True)
            self.in_page.on_answer = self._hear_from_page
        self.layout.max_width = "1000px"

    @property
    def _key(self) -> Key:
        return tuple(control.index for control in self.controls.values())

    def _describe(self, key: Key) -> str:
        return describe(self._exploration.config(key))

    def _plain(self, key: Key) -> Config:
        pairs = zip(self.sweep.space.items(), key, strict=True)
        return {name: plain_values(values)[at] for (name, values), at in pairs}

    def _on_move(self, change: Any) -> None:
        if not self._is_setting:
            _interruptibly(self._update)

    def _after_cell(self, result: Any = None) -> None:
        self._drop_if_edited()

    def _drop_if_edited(self) -> None:
        """The new code is not run unasked, since a kernel that is half written could hang."""
        if (code := code_behind(*self._functions)) != self._code:
            self._code, self._shown_key = code, None
            self._exploration.forget()
            if self.in_page:
                self.in_page.forget()
            message = "The code has changed, so the old results are gone. Press Run again."
            self._draw(View(Row(self._exploration.config(self._key), "error", message=message)))
            self._say(message)
            self._keep_still()
            self._again.layout.display = None

    def _interrupted(self, key: Key) -> None:
        """Put the controls back, so that they agree with the pictures."""
        message = f"It was interrupted while it ran {self._describe(key)}."
        if self._shown_key is not None:
            self._move(self._exploration.config(self._shown_key))
            message += f" The pictures are still those of {self._describe(self._shown_key)}."
        self._say(message)

    def _update(self) -> None:
        """Show the controls' setting, or any error, since Jupyter hides what a callback raises."""
        self._drop_if_edited()
        key, views = self._key, self._exploration.views
        try:
            if key not in views:
                self._say(f"Running {self._describe(key)}…")
            self._exploration.view(key)
            self._ask_page(key)
            self._show(key)
        except KeyboardInterrupt:
            self._interrupted(key)
            raise
        except Exception as error:
            self._shown_key = None
            self._draw(View(Row(self._exploration.config(key), "error", message=explain(error))))
        finally:
            self._code = code_behind(*self._functions)  # A run may have made kernels of its own.
        # A slider updates during a drag only once all its stops are cached, so a drag never waits.
        for axis, control in enumerate(self.controls.values()):
            if isinstance(control, ipywidgets.SelectionSlider):
                stops = (_moved(key, axis, at) for at in range(len(control.options)))
                control.continuous_update = all(stop in views for stop in stops)

    def _show(self, key: Key) -> None:
        view = self._exploration.view(key)
        self._extend_curve(key)
        shown = self._plots | (self.in_page.plots if self.in_page else {})
        plots = {name: plot.image(self._plain(key)) for name, plot in shown.items()}
        from_page = self.in_page.html(key) if self.in_page else Markup()
        self._draw(replace(view, images=view.images | plots), from_page)
        if self.in_page and self.in_page.has_failed(key):
            self._again.layout.display = None
        self._shown_key = key

    def _ask_page(self, key: Key) -> None:
        if self.in_page:
            self.in_page.ask(key)
            self._code = code_behind(*self._functions)

    def _hear_from_page(self, asks: bool = False) -> None:
        """After an edit nothing is on display, and nothing is run unasked."""
        if (key := self._shown_key) is not None:
            if asks:
                self._ask_page(key)
            self._code = code_behind(*self._functions)
            self._show(key)

    def _extend_curve(self, key: Key) -> None:
        """A software adapter's timings say little, so with no recording there is an estimate."""
        estimates = self._exploration.estimates
        if estimates and self.sweep.is_software and "recorded" not in self._plots:
            estimates.survey(key, self._chart.over)
            if "estimated" not in self._plots:
                self._plots["estimated"] = TimingPlot(estimates.curve, estimates.curve, self._chart)

    def _draw(self, view: View, from_page: str = "") -> None:
        self._again.layout.display = "none"
        texts = page.rows(view, self._exploration.first or view, self._plots)
        texts[0] += from_page
        for row, text in zip(self._rows, texts, strict=True):
            row.value = text
        self.shown = view
        self._keep_still()

    def _say(self, text: str) -> None:
        self._rows[0].value = notice(Colour.GREY, text)


def _interruptibly(action: Callable[[], Any]) -> None:
    """In a callback, an interrupt has no cell to stop. The widget has already reported it."""
    with suppress(KeyboardInterrupt):
        action()


def _moved(key: Key, axis: int, at: int) -> Key:
    return (*key[:axis], at, *key[axis + 1 :])


def _control(name: str, values: list[Any]) -> Any:
    """A slider for sizes, buttons for a few words, and a menu for many."""
    options = [(label(value), value) for value in plain_values(values)]
    layout = {"margin": "2px 14px 2px 2px", "display": "flex", "flex_flow": "row nowrap"}
    common = {"options": options, "description": name, "layout": layout}
    style = {"description_width": "initial"}
    if series_kind([plain(value) for value in values]) == "lines":
        return ipywidgets.SelectionSlider(**common, style=style, disabled=len(values) == 1)
    if sum(len(text) for text, _ in options) <= _MOST_BUTTON_CHARACTERS:
        return ipywidgets.ToggleButtons(**common, style=style | {"button_width": "auto"})
    return ipywidgets.Dropdown(**common, style=style)


def _with_defaults(chart: Chart, space: Space) -> Chart:
    """Plot over the first two parameters: as a heat map, unless the second is only a switch."""
    over = chart.over or [name for name, values in space.items() if len(values) > 1][:2]
    is_switch = len(over) == 2 and len(space[over[1]]) == 2
    kind = chart.kind or (series_kind(plain_values(space[over[0]])) if is_switch else None)
    return replace(chart, over=over, kind=kind)
