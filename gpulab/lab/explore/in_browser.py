"""The timings that `explore` gets from the GPU behind the page."""

import functools
from dataclasses import replace
from typing import Any

from markupsafe import Markup

from gpulab.browser.gpus import PageGpu
from gpulab.browser.link import Link
from gpulab.browser.problems import Larger, Problem
from gpulab.browser.recording import Reference, record
from gpulab.browser.speed import with_speed
from gpulab.browser.words import failure, remark, row_html
from gpulab.errors import ArgumentTypeError
from gpulab.lab.explore.exploration import Exploration, Key
from gpulab.lab.explore.timing_plot import TimingPlot
from gpulab.perf.compare import Tolerance
from gpulab.perf.plots import Chart
from gpulab.perf.space import Config, Space, per_config, position
from gpulab.perf.sweep import Sweep
from gpulab.perf.trial import Row
from gpulab.runtime.device import device
from gpulab.runtime.kernel import builtin

_FALLBACK = "This browser has only a software adapter."
_ONLY_THERE = (
    "It is right on the server: look for a race, or for rounding that GPUs do differently."
)
_COMPILES = "The function empties the pipeline cache, which a page cannot do for it."


def wants_page(browser: Any, larger: Any, is_timed: bool) -> bool:
    """Whether an explorer should listen for a page. This checks `explore`'s two arguments."""
    if not isinstance(browser, bool | None):
        raise ArgumentTypeError(f"explore: browser is True, False or None, not {browser!r}.")
    if not (larger is None or callable(larger)):
        raise ArgumentTypeError(
            "explore: larger is a function that takes a GPU's speed and returns a "
            f"gl.browser.Problem, not {larger!r}."
        )
    return is_timed and (device().is_software if browser is None else browser)


class PageTimings:
    """Has the page time each setting once. `sweep` holds its answers.

    With `takes_software`, a page's fallback adapter is used too.
    """

    def __init__(
        self,
        exploration: Exploration,
        chart: Chart,
        own: Problem,
        larger: Larger | None,
        takes_software: bool,
    ) -> None:
        self.on_hello = self.on_answer = lambda: None
        self.link = Link(self._greet)
        self.sweep = Sweep(exploration.sweep.space, [], backend="WebGPU")
        self._exploration, self._takes_software = exploration, takes_software
        self._own, self.larger = own, larger
        self._plot = TimingPlot(self.sweep, self.sweep, chart)
        self._gpu: PageGpu | None = None
        self._objection = ""
        self._trials: _Trials | None = None
        self._rows: dict[Key, Row] = {}
        self._asked: set[Key] = set()
        self._awaiting_speed: list[Key] = []
        exploration.stage.on_run = self._start_early

    @property
    def plots(self) -> dict[str, TimingPlot]:
        """What takes the place of the server's plot, once the page has timed something."""
        return {"timing": self._plot} if self.sweep.best else {}

    def has_failed(self, key: Key) -> bool:
        """Whether asking again might help."""
        return key in self._rows and self._rows[key].status == "error" and self._is_sendable(key)

    def ask(self, key: Key) -> None:
        """Send a setting that the server has tried, unless the page has already dealt with it."""
        is_settled = key in self._rows and not self.has_failed(key)
        if self._gpu is None or key in self._asked or is_settled:
            return
        if not self._is_sendable(key):
            return self._keep(key, self._exploration.rows[key])
        self._asked.add(key)
        if self._trials or not self.larger:
            return self._send(key, speed=0)
        self._awaiting_speed.append(key)
        if len(keys := self._awaiting_speed) == 1:
            with_speed(self.link, functools.partial(self._speed_known, keys), self._speed_unknown)

    def forget(self) -> None:
        self.link.forget()
        self._trials = None
        for results in (self._rows, self._asked, self._awaiting_speed, self.sweep.rows):
            results.clear()

    def html(self, key: Key) -> Markup:
        """One line on how the setting fares in the page, or on why it is not run there."""
        if self._gpu is None:
            reason = self._objection or self.link.obstacle or _FALLBACK
            return remark(f"Timed on the server, not in the browser. {reason}")
        if key in self._asked:
            return remark(f"Timing it on {self._gpu.name}…")
        if key not in self._rows or not self._is_sendable(key):
            return remark("It was not sent to the browser.")
        is_checked = self._trials is not None and self._trials.problem.reference is not None
        row = self._rows[key]
        if (row.status, self._exploration.rows[key].status) == ("wrong", "ok"):
            row = replace(row, message=f"{row.message} {_ONLY_THERE}")
        return row_html(row, is_checked, self.sweep.description)

    def _greet(self) -> None:
        gpu = self.link.gpu
        if self._objection or (gpu and gpu.is_software and not self._takes_software):
            gpu = None
        if gpu != self._gpu:
            self.forget()
        if gpu:
            self.sweep.device, self.sweep.is_software = gpu.name, gpu.is_software
        self._gpu = gpu
        self.on_hello()

    def _start_early(self, tried: Row) -> None:
        """The page can work on a new setting while the server draws its pictures."""
        places = (position(values, tried.config[name]) for name, values in self.sweep.space.items())
        key = tuple(place or 0 for place in places)
        is_new = key not in self._rows and key not in self._asked
        if self._trials and is_new and tried.status == "ok":
            self._asked.add(key)
            self._send(key, speed=0)

    def _is_sendable(self, key: Key) -> bool:
        """What fails on the server, or could hang, stays there. Limits may differ, though."""
        row = self._exploration.rows[key]
        return row.status != "error" and self._exploration.stage.is_permitted(row.config)

    def _speed_known(self, keys: list[Key], speed: float) -> None:
        """If the answer is late, these keys have already been marked as failed."""
        if keys is self._awaiting_speed:
            self._awaiting_speed = []
        for key in keys:
            self._asked.add(key)
            self._send(key, speed)
        self.on_answer()

    def _speed_unknown(self, row: Row) -> None:
        keys, self._awaiting_speed = self._awaiting_speed, []
        for key in keys:
            self._keep(key, row)
        self.on_answer()

    def _send(self, key: Key, speed: float) -> None:
        if self._gpu is None:
            return
        config = self._exploration.config(key)

        def done(row: Row) -> None:
            self._keep(key, replace(row, **work))
            self.on_answer()

        try:
            if self._trials is None:
                problem = self.larger(speed) if self.larger else self._own
                self._trials = _Trials(problem, self.sweep.space)
                self.sweep.description = str(problem.description)
            work = self._trials.work(config)
            call = functools.partial(self._trials.problem.fn, **config)
            witness = builtin("index/fill")
            compiled = witness.compile()
            job = record(call, self._trials.reference(config), self._gpu)
            if witness.compile() is not compiled:  # So it is the compiler that is being timed.
                self._objection, self._gpu = _COMPILES, None
                return self.forget()
            self.link.submit(job, self._exploration.seconds or 0, done)
        except Exception as error:  # Jupyter hides what a callback raises.
            self._keep(key, failure(error))

    def _keep(self, key: Key, row: Row) -> None:
        self._asked.discard(key)
        self._rows[key] = replace(row, config=self._exploration.config(key))
        self.sweep.rows.clear()
        for kept in self._rows.values():
            self.sweep.add(kept, None)


class _Trials:
    """A problem's reference and its work, by setting."""

    def __init__(self, problem: Problem, space: Space) -> None:
        if not isinstance(problem, Problem):
            raise ArgumentTypeError(
                f"explore: larger must return a gl.browser.Problem: {problem!r}"
            )
        self.problem, self._space = problem, space
        self._amounts = {
            name: per_config(name, getattr(problem, name), space) for name in ("flops", "bytes")
        }
        self._latest: tuple[list, Reference] | None = None
        given = problem.reference
        # With the reference's signature, it is called with only the parameters that matter.
        making: Any = functools.wraps(given)(lambda **part: part) if callable(given) else {}
        self._relevant = per_config("The reference", making, space)

    def work(self, config: Config) -> dict[str, Any]:
        return {name: amount(config) for name, amount in self._amounts.items()}

    def reference(self, config: Config) -> Reference | None:
        """The latest is kept, since at a GPU's size it takes the server a while."""
        problem, part = self.problem, self._relevant(config)
        if problem.reference is None:
            return None
        name = [position(self._space[parameter], value) for parameter, value in part.items()]
        if self._latest is None or self._latest[0] != name:
            given = problem.reference
            values = functools.partial(given, **part) if callable(given) else given
            self._latest = name, Reference.given(values, Tolerance(problem.rtol, problem.atol))
        return self._latest[1]
