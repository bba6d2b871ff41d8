"""What `explore_access` returns: the viewer, with controls by which a program can move it."""

import math
from dataclasses import replace
from functools import cached_property
from typing import Any

import ipywidgets
from IPython.display import HTML
from matplotlib.figure import Figure

from gpulab.checker.batch import WARP
from gpulab.checker.record import Access
from gpulab.display.colours import Colour
from gpulab.display.html import bold, notice
from gpulab.lab.access.picture import AccessView
from gpulab.lab.access.trace import trace_of
from gpulab.lab.access.widget import TraceViewer
from gpulab.lab.explore.view import Image


class AccessExplorer(TraceViewer):
    """The widget that `explore_access` returns. `figure` is `plot_access` of where it now stands.

    Set the `value` of `workgroup`, `who` (workgroup, warp or thread), `number` (which one), `phase`
    or `step` to move it. At -1, `phase` and `step` show them all. They follow the page's controls.
    """

    def __init__(self, view: AccessView) -> None:
        self._whole, self._view, self._is_moving = view, view, False
        super().__init__([self._trace_from(0)])
        self.workgroup = ipywidgets.IntSlider(0, 0, view.record.grid.groups - 1)
        self.who = ipywidgets.ToggleButtons(options=["workgroup", "warp", "thread"])
        self.number = ipywidgets.IntSlider(0, 0, 0)
        self.phase, self.step = ipywidgets.IntSlider(-1, -1, 0), ipywidgets.IntSlider(-1, -1, 0)
        self.message = ipywidgets.HTML()
        self._read_controls()
        for control in (self.workgroup, self.who, self.number, self.phase, self.step):
            control.observe(self._follow, "value")
        self.observe(self._follow, "position")

    @property
    def figure(self) -> Figure:
        """The picture of the current step."""
        return self._view.draw()

    @cached_property
    def image(self) -> ipywidgets.HTML:
        """`figure` as a widget. It is slow to draw, so it is kept up only once it is asked for."""
        return ipywidgets.HTML(self._picture())

    def _picture(self) -> str:
        return Image.of(self.figure).html("accesses")

    def static(self) -> HTML:
        """The picture of the current step."""
        return HTML(str(self._picture()))

    def __repr__(self) -> str:
        return f"AccessExplorer({self._whole.record.name})"

    def _trace_from(self, workgroup: int) -> dict[str, Any]:
        record = self._whole.record
        further = range(workgroup, record.grid.groups)
        return trace_of(record, record.findings, self._whole.columns, further)

    def _follow(self, change: Any) -> None:
        """Make the controls and the page agree, after either has moved."""
        if self._is_moving:
            return
        self._is_moving = True
        try:
            if change.owner is self:
                self._set_controls()
            else:
                self._read_controls()
                self.position = self._position()
            if str(self.workgroup.value) not in self.traces[0]["workgroups"]:
                self.traces = [self._trace_from(self.workgroup.value)]
            if "image" in vars(self):
                self.image.value = self._picture()
            self._keep_still()
            self.message.value = ""
        except Exception as error:  # Jupyter would show a callback's error nowhere.
            self.message.value = notice(Colour.RED, bold("Cannot draw this: "), str(error))
        finally:
            self._is_moving = False

    def _read_controls(self) -> None:
        """Find the view that the controls describe. Each one's range depends on those before it."""
        size, who = self._whole.record.grid.group_size, self.who.value
        self.number.max = {"workgroup": 1, "warp": math.ceil(size / WARP), "thread": size}[who] - 1
        narrowed = {} if who == "workgroup" else {who: self.number.value}
        view = replace(self._whole, workgroup=self.workgroup.value, **narrowed)
        self.phase.max = view.phases - 1
        view = replace(view, phase=self.phase.value) if self.phase.value >= 0 else view
        self.step.max = len(view.steps) - 1
        self._view = replace(view, step=self.step.value) if self.step.value >= 0 else view

    def _phases(self) -> dict[int, int]:
        """The phase of each load and store that the chosen threads make, by its event."""
        view, phases = self._view, {}
        for at, event in enumerate(view.record.events):
            if isinstance(event, Access):
                chosen = (view.threads.start <= event.local) & (event.local < view.threads.stop)
                for phase in event.phase[chosen & (event.group == view.workgroup)][:1]:
                    phases[at] = int(phase)
        return phases

    def _position(self) -> dict[str, Any]:
        phase, step = self.phase.value, self.step.value
        events = [at for at, passed in self._phases().items() if phase in (-1, passed)]
        return {
            "workgroup": self.workgroup.value,
            "who": self.who.value,
            "number": self.number.value,
            "by": "barrier" if step < 0 <= phase else "access",
            "event": events[step] if events and max(phase, step) >= 0 else -1,
        }

    def _set_controls(self) -> None:
        """At a barrier or a fault, the controls give the access before it."""
        position = self.position
        self.workgroup.value, self.who.value = position["workgroup"], position["who"]
        self.phase.value = self.step.value = -1
        self._read_controls()
        self.number.value = position["number"]
        self._read_controls()
        passed = [phase for at, phase in self._phases().items() if at <= position["event"]]
        if position["by"] == "access":
            self.step.value = len(passed) - 1
        elif passed:
            self.phase.value = passed[-1]
        self._read_controls()
