"""A picture of which thread touches which cell, and a widget that steps through it."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import ipywidgets
from matplotlib.figure import Figure

from gpulab.checker.batch import WARP
from gpulab.checker.record import LaunchRecord
from gpulab.checker.report import Report
from gpulab.checker.session import check
from gpulab.display.colours import Colour
from gpulab.display.html import bold, notice
from gpulab.errors import ArgumentError
from gpulab.lab.access.picture import AccessView, require_index
from gpulab.lab.explore.view import Image

Subject = Callable[[], Any] | Report


def plot_access(
    fn: Subject,
    *,
    launch: int = -1,
    workgroup: int = 0,
    warp: int | None = None,
    thread: int | None = None,
    phase: int | None = None,
    step: int | None = None,
    columns: Mapping[str, int] | None = None,
) -> Figure:
    """Draw the cells of each buffer and tile that one workgroup loads and stores, by thread.

    `fn` launches kernels, as for `check`, or is the report of `check(fn, trace=True)`; `launch`
    picks one, by default the last. Narrow the picture to one `warp` or `thread` (a
    `local_invocation_index`), to the `phase` after that many barriers, and to the `step`th load or
    store left. All count from 0. A flat array is drawn 32 to a row, unless `columns` gives another
    width for it, as in `{"tile": 16}`.
    """
    view = AccessView(_traced(fn, launch), columns or {}, workgroup, warp, thread, phase, step)
    return view.draw()


def explore_access(
    fn: Subject, *, launch: int = -1, columns: Mapping[str, int] | None = None
) -> "AccessExplorer":
    """`plot_access` with sliders: pick a warp or a thread, and step from barrier to barrier."""
    return AccessExplorer(AccessView(_traced(fn, launch), columns or {}))


def _traced(fn: Subject, launch: int) -> LaunchRecord:
    report = fn if isinstance(fn, Report) else check(fn, trace=True)
    if not report.launches:
        raise ArgumentError("There are no accesses to draw: the function launched no kernel.")
    count = len(report.launches)
    require_index("launch", launch + count if launch in range(-count, 0) else launch, count)
    record = report.launches[launch]
    if not record.accesses:
        raise ArgumentError(
            f"There are no accesses of {record.name} to draw. Either it touches no buffer and no "
            "workgroup memory, or this report was made without trace=True."
        )
    return record


class AccessExplorer(ipywidgets.VBox):
    """The widget that `explore_access` returns. `figure` is the picture that it now shows.

    Its controls are `workgroup`, `who` (workgroup, warp or thread), `number` (which one), `phase`
    and `step`. At -1, `phase` and `step` show them all.
    """

    def __init__(self, view: AccessView) -> None:
        self._view, self._refreshing = view, False
        self.workgroup = _slider("workgroup", 0, view.record.grid.groups - 1)
        self.who = ipywidgets.ToggleButtons(options=["workgroup", "warp", "thread"])
        self.who.style.button_width = "7em"
        self.number = _slider("which", 0, 0)
        self.phase = _slider("barriers passed", -1, 0)
        self.step = _slider("load or store", -1, 0)
        self.image = ipywidgets.HTML()
        self.message = ipywidgets.HTML()
        rows = [[self.workgroup], [self.who, self.number], self._stepper(self.phase)]
        rows.append(self._stepper(self.step))
        super().__init__([*map(ipywidgets.HBox, rows), self.message, self.image])
        for control in (self.workgroup, self.who, self.number, self.phase, self.step):
            control.observe(self._refresh, "value")
        self._refresh()

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        """An exported notebook has no widgets, and shows the picture instead."""
        return {**super()._repr_mimebundle_(**options), "text/html": self.image.value}

    @staticmethod
    def _stepper(slider: ipywidgets.IntSlider) -> list[ipywidgets.Widget]:
        """`slider`, with a readout that can say "all", and buttons for one step each way."""

        def button(label: str, by: int) -> ipywidgets.Button:
            made = ipywidgets.Button(description=label, layout={"width": "5em"})
            made.on_click(lambda _: setattr(slider, "value", slider.value + by))
            return made

        slider.readout, readout = False, ipywidgets.Label(layout={"width": "3em"})
        ipywidgets.dlink(
            (slider, "value"), (readout, "value"), lambda n: "all" if n < 0 else str(n)
        )
        return [slider, readout, button("back", -1), button("next", 1)]

    def _refresh(self, change: Any = None) -> None:
        if self._refreshing:  # Narrowing one slider's range can move it, which calls this again.
            return
        self._refreshing = True
        try:
            self.figure = self._chosen().draw()
            self.image.value, self.message.value = Image.of(self.figure).html("accesses"), ""
        except Exception as error:  # Jupyter would show a callback's error nowhere.
            self.message.value = notice(Colour.RED, bold("Cannot draw this: "), str(error))
        finally:
            self._refreshing = False

    def _chosen(self) -> AccessView:
        """The view that the controls describe. Each one's range depends on those above it."""
        size, who = self._view.record.grid.group_size, self.who.value
        self.number.max = {"workgroup": 1, "warp": math.ceil(size / WARP), "thread": size}[who] - 1
        self.number.disabled = who == "workgroup"
        narrowed = {} if who == "workgroup" else {who: self.number.value}
        view = replace(self._view, workgroup=self.workgroup.value, **narrowed)
        self.phase.max = view.phases - 1
        view = replace(view, phase=self.phase.value) if self.phase.value >= 0 else view
        self.step.max = len(view.steps) - 1
        return replace(view, step=self.step.value) if self.step.value >= 0 else view


def _slider(description: str, first: int, last: int) -> ipywidgets.IntSlider:
    style = {"description_width": "8em"}
    return ipywidgets.IntSlider(
        first, first, last, description=description, continuous_update=False, style=style
    )
