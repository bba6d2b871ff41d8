"""`bench`: checking and timing a function on the GPU behind the page."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import ipywidgets
from IPython import get_ipython
from IPython.display import HTML, display

from gpulab.browser.gpus import PageGpu
from gpulab.browser.hangs import HangError
from gpulab.browser.job import Job
from gpulab.browser.link import Link
from gpulab.browser.recording import Reference, ShapeError, record, record_for_any_gpu
from gpulab.browser.words import failure, remark, row_html
from gpulab.display.still import Still
from gpulab.perf.compare import Tolerance
from gpulab.perf.timing import Timing, require_function, require_seconds
from gpulab.perf.trial import Row


def bench(
    fn: Callable[[], Any],
    reference: Any = None,
    *,
    rtol: float | None = None,
    atol: float | None = None,
    seconds: float = 0.25,
) -> "Bench":
    """Check and time `fn()` on the browser's GPU. This displays at once, and fills in later.

    Without a `reference`, it compares with what the local adapter computes. No tensor changes. The
    arguments are as `sweep`'s.

    >>> bench(lambda: a @ b, a.numpy() @ b.numpy())
    """
    require_function("browser.bench", fn)
    require_seconds("browser.bench", seconds)
    return Bench(_Panel(fn, Reference.given(reference, Tolerance(rtol, atol)), seconds))


class Bench:
    """What `bench` returns. `row` is as a sweep's, and is None until the page has answered."""

    def __init__(self, panel: "_Panel") -> None:
        self.panel, self._cell = panel, _running_cell()
        display(panel)

    @property
    def row(self) -> Row | None:
        """How it fared: its `status`, and its `timing` or a `message`."""
        return self.panel.row

    @property
    def timing(self) -> Timing | None:
        """The time, if the page has answered and the result is not wrong."""
        return self.row.timing if self.row else None

    def _ipython_display_(self) -> None:
        if _running_cell() != self._cell:  # Its own cell has shown it already.
            display(self.panel)

    def __repr__(self) -> str:
        return repr(self.panel)


def _running_cell() -> int | None:
    return shell.execution_count if (shell := get_ipython()) else None


class _Panel(Still, ipywidgets.VBox):
    def __init__(self, fn: Callable[[], Any], reference: Reference, seconds: float) -> None:
        self._fn, self._reference, self._seconds = fn, reference, seconds
        self.row: Row | None = None
        self._first: Job | None = None
        try:
            self._first = record_for_any_gpu(fn, reference)
        except (HangError, ShapeError) as error:
            self.row = failure(error)
        self._text = ipywidgets.HTML()
        self._again = ipywidgets.Button(description="Run again", layout={"display": "none"})
        self._again.on_click(lambda _: self._run())
        self.link = Link(self._on_hello)
        super().__init__([self._text, self._again, self.link])
        self._draw()

    def static(self) -> HTML:
        return HTML(self._text.value)

    def close(self) -> None:
        for child in self.children:
            child.close()
        super().close()

    def _on_hello(self) -> None:
        if self.row is None and not self.link.is_waiting:
            self._run()

    def _run(self) -> None:
        if self._first and self.link.gpu:
            self.row = None
            try:
                self.link.submit(
                    self._job_for(self._first, self.link.gpu), self._seconds, self._done
                )
            except Exception as error:  # Jupyter hides what a callback raises.
                self.row = failure(error)
        self._draw()

    def _job_for(self, first: Job, gpu: PageGpu) -> Job:
        """The page is known only after the cell has ended, and `fn` may do something else by then.

        If it does, the job that was recorded in the cell is the one to time.
        """
        is_unchanged = False
        with suppress(Exception):
            is_unchanged = record_for_any_gpu(self._fn, self._reference).does_the_same_as(first)
        return record(self._fn, self._reference, gpu) if is_unchanged else first

    def _done(self, row: Row) -> None:
        self.row = row
        self._draw()

    def _draw(self) -> None:
        if self.row:
            self._text.value = row_html(self.row, bool(self._first and self._first.expected))
        else:
            self._text.value = remark(repr(self))
        self._again.layout.display = None if self.row and self._first and self.link.gpu else "none"
        self._keep_still()

    def __repr__(self) -> str:
        if self.row:
            return (
                repr(self.row.timing)
                if self.row.timing
                else f"{self.row.status}. {self.row.message}"
            )
        if self.link.gpu:
            return f"Running on {self.link.gpu.name}…"
        return f"Not timed. {self.link.obstacle}"
