"""`explore`: a sweep with sliders."""

from collections import OrderedDict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import ipywidgets
from IPython.display import HTML
from markupsafe import Markup

from gpulab.display.html import FRAME, bold, dim, notice, tag
from gpulab.display.style import Colour
from gpulab.errors import ArgumentError, ArgumentTypeError
from gpulab.lab.explore.stage import Picture, Stage
from gpulab.lab.explore.timing_plot import TimingPlot
from gpulab.lab.explore.view import Image, View, counts_html, verdict_html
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

Key = tuple[int, ...]  # A setting, as the position of each control.

_VIEWS_KEPT = 64  # Older pictures are dropped, and drawn again if needed. Timings all stay.
_SOURCE_HEIGHT = "202px"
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
    return Explorer(stage, sweep, seconds if timing else None, chart, recorded, start or {})


class Explorer(ipywidgets.VBox):
    """The widget. `controls` are its sliders by name, and `shown` is the `View` on display.

    `sweep` holds every setting tried so far.
    """

    def __init__(
        self,
        stage: Stage,
        sweep: Sweep,
        seconds: float | None,
        chart: Chart,
        recorded: Recorded,
        start: Config,
    ) -> None:
        super().__init__()
        self.sweep = sweep
        self._stage, self._seconds, self._chart = stage, seconds, chart
        self._rows: dict[Key, Row] = {}
        self._views: OrderedDict[Key, View] = OrderedDict()
        self._plots = {} if seconds is None else {"timing": TimingPlot(sweep, sweep, chart)}
        if (recording := find_recording(recorded)) is not None:
            self._plots["recorded"] = TimingPlot(recording, sweep, chart)
        self._first: View | None = None
        self._is_setting = False
        self.controls = {name: _control(name, values) for name, values in sweep.space.items()}
        self._build()
        self.set(**start)

    def set(self, /, **config: Any) -> View:
        """Move some of the controls, as a user would, and return what is then shown."""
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
        self._update()
        return self.shown

    def try_all(self) -> "Explorer":
        """Fill in the timing plot: try every setting that it has a place for."""
        keys = [self._key]
        for axis, (name, values) in enumerate(self.sweep.space.items()):
            if name in self._chart.over:
                keys = [_moved(key, axis, at) for key in keys for at in range(len(values))]
        try:
            for number, key in enumerate(keys, 1):
                if key not in self._rows:
                    self._say(f"Trying {describe(self._config(key))} ({number} of {len(keys)})…")
                    self._view(key)
                    self._show_images(self._view(self._key).images | self._plot(self._key))
        finally:
            self._update()
        return self

    def static(self) -> HTML:
        """What is on display, as HTML that needs no kernel. An exported notebook shows this."""
        view = self.shown
        settings = " · ".join(f"{name} = {label(value)}" for name, value in view.config.items())
        scroll = f"flex:1;max-height:{_SOURCE_HEIGHT};overflow:auto;border:{FRAME}"
        source = view.source_html and tag("div", Markup(view.source_html), style=scroll)
        parts = [
            bold(settings),
            dim(" (run the notebook to move these)"),
            verdict_html(view),
            tag("div", (image.html(name) for name, image in view.images.items())),
            tag("div", source, Markup(self._counts.value), style="display:flex"),
        ]
        return HTML(str(tag("div", parts)))

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        bundle = super()._repr_mimebundle_(**options)
        return {**bundle, "text/plain": repr(self), "text/html": self.static().data}

    def __repr__(self) -> str:
        return f"Explorer({self.shown.row!r})"

    def _build(self) -> None:
        wrapping = {"flex_flow": "row wrap", "align_items": "center"}
        tools = list(self.controls.values())
        for control in tools:
            control.observe(self._on_move, "index")
        if self._seconds is not None:
            tools.append(ipywidgets.Button(description="Try all", layout={"width": "80px"}))
            tools[-1].on_click(lambda _: self.try_all())
        self._verdict, self._pictures, self._timings, self._counts = (
            ipywidgets.HTML(layout={"margin": "0"}) for _ in range(4)
        )
        self._source = ipywidgets.HTML(
            layout={"flex": "1 1 400px", "max_height": _SOURCE_HEIGHT, "overflow": "auto"}
        )
        rows = [tools, [self._pictures], [self._timings], [self._source]]
        # The counts go beside the timing plot if there is only one, and else beside the source.
        rows[2 if len(self._plots) == 1 else 3].append(self._counts)
        controls, *panels = (ipywidgets.Box(row, layout=wrapping) for row in rows)
        self.children = [controls, self._verdict, *panels]
        self.layout.max_width = "860px"

    @property
    def _key(self) -> Key:
        return tuple(control.index for control in self.controls.values())

    def _config(self, key: Key) -> Config:
        pairs = zip(self.sweep.space.items(), key, strict=True)
        return {name: values[at] for (name, values), at in pairs}

    def _on_move(self, change: Any) -> None:
        if not self._is_setting:
            self._update()

    def _update(self) -> None:
        """Show the controls' setting, or any error, since Jupyter hides what a callback raises."""
        key = self._key
        try:
            if key not in self._views:
                self._say(f"Running {describe(self._config(key))}…")
            view = self._view(key)
            self._show(replace(view, images=view.images | self._plot(key)))
        except (Exception, KeyboardInterrupt) as error:
            message = explain(error) if isinstance(error, Exception) else "It was interrupted."
            self._show(View(Row(self._config(key), "error", message=message)))
            if isinstance(error, KeyboardInterrupt):
                raise
        # A slider updates during a drag only once all its stops are cached, so a drag never waits.
        for axis, control in enumerate(self.controls.values()):
            if isinstance(control, ipywidgets.SelectionSlider):
                stops = (_moved(key, axis, at) for at in range(len(control.options)))
                control.continuous_update = all(stop in self._views for stop in stops)

    def _view(self, key: Key) -> View:
        if key not in self._views:
            known = self._rows.get(key)
            view, device = self._stage.view(self._config(key), None if known else self._seconds)
            if known is None:
                self._rows[key] = view.row
                self.sweep.add(view.row, device)
            elif known.status == view.status:
                view.row = known
            if self._first is None or self._first.counts is None:
                self._first = view
            self._views[key] = view
            if len(self._views) > _VIEWS_KEPT:
                self._views.popitem(last=False)
        self._views.move_to_end(key)
        return self._views[key]

    def _plot(self, key: Key) -> dict[str, Image]:
        pairs = zip(self.sweep.space.items(), key, strict=True)
        current = {name: plain_values(values)[at] for (name, values), at in pairs}
        return {name: plot.image(current) for name, plot in self._plots.items()}

    def _say(self, text: str) -> None:
        self._verdict.value = notice(Colour.GREY, text)

    def _show(self, view: View) -> None:
        self.shown = view
        self._show_images(view.images)
        self._source.value = view.source_html
        self._source.layout.border = FRAME if view.source_html else "none"
        self._counts.value = counts_html(view, self._first or view)
        self._verdict.value = verdict_html(view)

    def _show_images(self, images: dict[str, Image]) -> None:
        for row, is_plot in ((self._pictures, False), (self._timings, True)):
            tags = (i.html(name) for name, i in images.items() if (name in self._plots) == is_plot)
            row.value = "".join(tags)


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
