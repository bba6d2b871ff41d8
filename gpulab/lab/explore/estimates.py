"""What `explore` says of a real GPU without one: a line for a setting, and a curve for them all."""

import itertools
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from markupsafe import Markup

from gpulab.display import html
from gpulab.display.colours import Colour
from gpulab.errors import ArgumentTypeError, DeviceError, LimitError
from gpulab.estimator import Estimate
from gpulab.estimator.card import find_card
from gpulab.estimator.result import WAITS_FOR, rough_time
from gpulab.estimator.session import Effort, estimate_within
from gpulab.perf.plots import Panel
from gpulab.perf.space import Config, Space, per_config
from gpulab.perf.sweep import Sweep
from gpulab.perf.timing import Timing
from gpulab.perf.trial import Row, Trials, explain

Key = tuple[int, ...]

_EFFORT = Effort(launches=12, steps=600_000)  # More would hold up a slider for seconds.
# The seconds spent on settings that have not been tried: at first, and then with each move.
_FIRST_SURVEY, _LATER_SURVEYS = 3.0, 0.3
# With no width of its own, a long line cannot widen the widget.
_ONE_LINE = "width:0;min-width:100%;white-space:nowrap;overflow:hidden;text-overflow:ellipsis"


class Forecast(NamedTuple):
    """A setting's `estimate`, or the `problem`. It may be for a larger problem than was run."""

    estimate: Estimate | None
    problem: str = ""
    is_larger: bool = False

    def html(self) -> Markup:
        """One line, which shows the whole estimate to a pointer."""
        words, whole = html.dim(f"No estimate. {self.problem}"), self.problem
        if e := self.estimate:
            where = f"Estimate on {e.card.name}{', at full size' * self.is_larger}: "
            second = max((name for name in e.times if name != e.bound), key=e.times.__getitem__)
            aside = f"next comes {WAITS_FOR[second]}, at {rough_time(e.times[second])}"
            if e.is_mostly_launching:
                aside = "try a larger problem"
            waiting = html.bold(e.waiting)
            words = html.join(where, f"{rough_time(e.seconds)}, ", waiting, html.dim(f"; {aside}"))
            whole = repr(e)
        edge = (
            f"border-left:4px solid {Colour.PURPLE};padding:0 10px;font-size:12px;line-height:16px"
        )
        return html.page(html.tag("div", words, title=whole, style=_ONE_LINE), style=edge)


class _Curve(Sweep):
    """Estimates in the place of timings."""

    def panel(self, live: Sweep | None = None) -> Panel:
        return replace(super().panel(), title=f"Estimated for {self.device}", is_estimated=True)


class Estimates:
    """Estimates each setting once. `given` is `explore`'s `estimate`. `curve` holds them all."""

    def __init__(
        self,
        given: Any,
        gpu: Any,
        trials: Trials,
        space: Space,
        is_permitted: Callable[[Config], bool],
    ) -> None:
        if not (given is True or callable(given)):
            raise ArgumentTypeError(
                "explore: estimate is True, False, or a function like fn on a problem of full "
                f"size, not {given!r}."
            )
        self._larger = None if given is True else per_config("explore: estimate", given, space)
        self._card, self._trials, self._is_permitted = find_card(gpu), trials, is_permitted
        size = "at full size; " if self._larger else ""
        self.curve = _Curve(space, [], f"{size}a model, not a measurement", self._card.name)
        self._forecasts: dict[Key, Forecast] = {}
        self._rows: dict[Key, Row] = {}
        self._patience = _FIRST_SURVEY

    def of(self, key: Key, tried: Row) -> Forecast | None:
        """The forecast for a setting that has just been run. One that failed leaves the curve."""
        if tried.status != "ok":
            self._draw(key, tried)
            return None
        return self._forecast(key)

    def survey(self, key: Key, over: Sequence[str]) -> None:
        """Extend the curve from `key` along the parameters that it is drawn `over`."""
        pairs = zip(self.curve.space.items(), key, strict=True)
        axes = [range(len(values)) if name in over else [at] for (name, values), at in pairs]
        end = time.monotonic() + self._patience
        self._patience = _LATER_SURVEYS
        for other in itertools.product(*axes):
            if other not in self._rows and time.monotonic() < end:
                self._forecast(other)

    def forget(self) -> None:
        self._forecasts.clear()
        self._rows.clear()
        self.curve.rows.clear()
        self._patience = _FIRST_SURVEY

    def _forecast(self, key: Key) -> Forecast:
        if key not in self._forecasts:
            pairs = zip(self.curve.space.items(), key, strict=True)
            config = {name: values[at] for (name, values), at in pairs}
            try:
                row, self._forecasts[key] = self._estimate(config)
            except DeviceError:
                raise
            except Exception as error:
                row = Row(config, "illegal" if isinstance(error, LimitError) else "error")
                self._forecasts[key] = Forecast(None, explain(error))
            self._draw(key, row)
        return self._forecasts[key]

    def _estimate(self, config: Config) -> tuple[Row, Forecast]:
        if not self._is_permitted(config):
            return Row(config, "illegal"), Forecast(None)
        call = self._larger or self._trials.call
        if not (e := estimate_within(lambda: call(config), self._card, _EFFORT)):
            problem = "It would take too long here, but gl.estimate can make one."
            return Row(config, "ok"), Forecast(None, problem)
        timing = Timing(e.seconds, e.seconds, e.seconds, "gpu", e.card.name, False, 1, 1, 0)
        # The work that `explore` was told of is that of the problem that it runs.
        work = {} if self._larger else self._trials.work(config)
        return Row(config, "ok", timing, **work), Forecast(e, is_larger=bool(self._larger))

    def _draw(self, key: Key, row: Row) -> None:
        self._rows[key] = row
        self.curve.rows[:] = [self._rows[at] for at in sorted(self._rows)]
