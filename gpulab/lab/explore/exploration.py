"""What an explorer has found out so far. Nothing here knows of widgets or HTML."""

from collections import OrderedDict

from gpulab.lab.explore.estimates import Estimates
from gpulab.lab.explore.stage import Stage
from gpulab.lab.explore.view import View
from gpulab.perf.space import Config
from gpulab.perf.sweep import Sweep
from gpulab.perf.trial import Row

Key = tuple[int, ...]  # A setting, as the position of each parameter's value.

_VIEWS_KEPT = 64  # Older pictures are dropped, and drawn again if needed. Timings all stay.


class Exploration:
    """Runs each setting once. `first` is the view that counts are compared with."""

    def __init__(self, stage: Stage, sweep: Sweep, seconds: float | None) -> None:
        self.stage, self.sweep, self.seconds = stage, sweep, seconds
        self.rows: dict[Key, Row] = {}
        self.views: OrderedDict[Key, View] = OrderedDict()
        self.first: View | None = None
        self.estimates: Estimates | None = None

    def config(self, key: Key) -> Config:
        pairs = zip(self.sweep.space.items(), key, strict=True)
        return {name: values[at] for (name, values), at in pairs}

    def view(self, key: Key) -> View:
        if key not in self.views:
            known = self.rows.get(key)
            view, device = self.stage.view(self.config(key), None if known else self.seconds)
            if known is None:
                self.rows[key] = view.row
                self.sweep.add(view.row, device)
            elif known.status == view.status:
                view.row = known
            if self.estimates and (device or view.status != "ok"):
                view.forecast = self.estimates.of(key, view.row)
            if self.first is None or self.first.counts is None:
                self.first = view
            self.views[key] = view
            if len(self.views) > _VIEWS_KEPT:
                self.views.popitem(last=False)
        self.views.move_to_end(key)
        return self.views[key]

    def forget(self) -> None:
        self.rows.clear()
        self.views.clear()
        self.sweep.rows.clear()
        self.first = None
        if self.estimates:
            self.estimates.forget()
