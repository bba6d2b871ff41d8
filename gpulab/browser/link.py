"""The widget that carries jobs to page/link.js, and their answers back.

Nothing here waits. A kernel hears from a page only between cells, so each answer goes to a
callback. Messages reach every tab that shows the notebook, and the last to say hello does the work.
"""

import asyncio
import itertools
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import anywidget
import numpy as np

from gpulab.browser.gpus import PageGpu
from gpulab.browser.job import Job
from gpulab.display.scripts import joined
from gpulab.perf.timing import Timing
from gpulab.perf.trial import Row
from gpulab.wgsl.template import error_at

PAGE = Path(__file__).with_name("page")
NO_PAGE = "No page with WebGPU has answered."
SILENCE_SECONDS = 15.0  # A page that has work says so every 3 seconds.

_PIECE_BYTES = 1 << 19  # Jupyter drops a message of 10 MiB without a word.
_OVERDUE_KEPT = 4
_LATE_SECONDS = 0.5


@dataclass
class _Request:
    job: Job
    seconds: float
    done: Callable[[Row], None]
    is_overdue: bool = False


class Link(anywidget.AnyWidget):
    """Shows nothing. `gpu` is that of the page at the other end, or else `obstacle` says why not.

    `on_hello` is called when either changes, or another page takes over.
    """

    _esm = joined(PAGE, "link.js")

    def __init__(self, on_hello: Callable[[], None]) -> None:
        super().__init__(layout={"display": "none"})
        self.gpu: PageGpu | None = None
        self.obstacle = NO_PAGE
        self._on_hello, self._page = on_hello, ""
        self._requests: dict[int, _Request] = {}
        self._numbers = itertools.count()
        self._alarm: asyncio.TimerHandle | None = None
        self.on_msg(lambda _, message, buffers: self.receive(message, buffers))

    def submit(self, job: Job, seconds: float, done: Callable[[Row], None]) -> None:
        """Have the page check a job and time it. `done` gets a row with no configuration.

        If the page falls silent, that row is an error, and a late answer may still follow it.
        """
        self._requests[number := next(self._numbers)] = _Request(job, seconds, done)
        self._send_job(number)
        if self._alarm is None:
            self._set_alarm()

    @property
    def is_waiting(self) -> bool:
        """Whether a page has work that it is expected to answer."""
        return any(not request.is_overdue for request in self._requests.values())

    def forget(self) -> None:
        """Take no notice of the answers that are still to come."""
        self._requests.clear()

    def close(self) -> None:
        vars(self).get("_requests", {}).clear()
        super().close()

    def receive(self, message: Mapping[str, Any], buffers: Sequence[Any]) -> None:
        if message["kind"] == "hello":
            self._greet(message)
        if message["page"] != self._page:
            return
        request = self._requests.get(number := message.get("id", -1))
        if request and message["kind"] == "need":
            for name in message["blobs"]:
                self._send_blob(name, request.job.blobs[name])
        elif request:
            del self._requests[number]
            assert self.gpu
            request.done(answered(request.job, self.gpu, message, buffers))
        self._set_alarm()

    def _greet(self, hello: Mapping[str, Any]) -> None:
        gpu = PageGpu.told(hello["gpu"]) if "gpu" in hello else None
        is_known = (hello["page"], gpu) == (self._page, self.gpu)
        if is_known or (gpu is None and self.gpu and hello["page"] != self._page):
            return  # A tab that has no GPU does not take over from one that has.
        if gpu != self.gpu:
            self.forget()
        self._page, self.gpu, self.obstacle = hello["page"], gpu, hello.get("obstacle", "")
        for number, request in list(self._requests.items()):
            if not request.is_overdue:
                self._send_job(number)  # The page that had it may have been reloaded.
        self._on_hello()

    def _send_job(self, number: int) -> None:
        job = self._requests[number].job.message(self._requests[number].seconds)
        self.send({"kind": "job", "page": self._page, "id": number, "job": job})

    def _send_blob(self, name: str, data: bytes) -> None:
        header = {"kind": "piece", "page": self._page, "blob": name, "size": len(data)}
        for offset in range(0, len(data), _PIECE_BYTES):
            self.send(header | {"offset": offset}, [data[offset : offset + _PIECE_BYTES]])

    def _set_alarm(self) -> None:
        if self._alarm:
            self._alarm.cancel()
        self._alarm = None
        if self.is_waiting:
            with suppress(RuntimeError):  # Outside Jupyter there is no loop, and no page either.
                self._alarm = asyncio.get_running_loop().call_later(SILENCE_SECONDS, self._ring)

    def _ring(self) -> None:
        """An alarm that is late was held up by a cell, and so was any word from the page."""
        assert self._alarm
        if asyncio.get_running_loop().time() > self._alarm.when() + _LATE_SECONDS:
            self._set_alarm()
        else:
            self.give_up()

    def give_up(self) -> None:
        """Fail what is waiting for a page that has gone silent, and look for another page."""
        self._alarm = None
        for request in list(self._requests.values()):
            if not request.is_overdue:
                request.is_overdue = True
                request.done(Row({}, "error", message="The page did not answer."))
        self._requests = dict(list(self._requests.items())[-_OVERDUE_KEPT:])
        self.send({"kind": "roll call"})


def answered(job: Job, gpu: PageGpu, answer: Mapping[str, Any], buffers: Sequence[Any]) -> Row:
    """What a page's "result" or "failure" means."""
    if answer["kind"] == "failure":
        message = answer["message"]
        if answer.get("line"):
            shader = job.shaders[answer["kernel"]]
            located = error_at(shader.source.origin(answer["line"]), message)
            message = f"The browser's compiler refuses {shader.name}. {located}"
        return Row({}, "error", message=message)
    outputs = zip(job.expected, answer["blocks"], buffers, strict=True)
    for number, (expected, blocks, data) in enumerate(outputs):
        if complaint := expected.complaint(blocks, bytes(data)):
            which = f"Output {number}: " if len(job.expected) > 1 else ""
            return Row({}, "wrong", message=which + complaint)
    samples, clock, calls = (answer["timing"][key] for key in ("samples", "clock", "calls"))
    low, median, high = np.percentile(samples, [25, 50, 75]).tolist()
    timing = Timing(median, low, high, clock, gpu.name, gpu.is_software, len(samples), calls, 0.0)
    return Row({}, "ok", timing, shaders=tuple(sorted(job.fingerprints)))
