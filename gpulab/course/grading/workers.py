"""Worker processes that are reused, and replaced when a task takes too much time or memory.

The parent watches each worker through psutil, which works alike on Linux, macOS and Windows.
A cap on address space would not: it is Linux's alone, and GPU drivers reserve far more than
they use. Workers are spawned, since a forked copy of a GPU driver can hang.
"""

import contextlib
import multiprocessing
import signal
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from multiprocessing.connection import wait
from typing import Any, Self

import psutil

from gpulab.errors import DeviceError, Error

_WATCH_EVERY = 0.05  # Seconds.
# A task that is stuck uses no CPU time, so the wall clock stops it at this many times the limit.
_WALL_ALLOWANCE = 10
_MEGABYTE = 10**6


@dataclass(frozen=True)
class Limits:
    """The CPU `seconds` that a task may take, and the `megabytes` that it may add to a worker."""

    seconds: float = 30
    megabytes: float = 1000


@dataclass(frozen=True)
class Stopped:
    """Stands for the result of a task that did not finish. `reason` starts with a verb."""

    reason: str
    may_be_innocent: bool = False  # An earlier task in the same worker could be to blame.


class Workers:
    """Up to `count` processes, each of which calls `prepare` once. Use it in a `with`."""

    def __init__(self, count: int, limits: Limits, prepare: Callable[[], object]) -> None:
        self._count, self._limits, self._prepare = count, limits, prepare
        self._idle: list[_Worker] = []
        self._busy: dict[_Worker, Any] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        for worker in (*self._idle, *self._busy):
            worker.kill()

    def map(self, function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[tuple]:
        """Yield each item with `function(item)`, or with a `Stopped`, as they finish."""
        waiting = deque(items)
        while waiting or self._busy:
            while waiting and len(self._busy) < self._count:
                worker = self._idle.pop() if self._idle else _Worker(self._limits, self._prepare)
                self._assign(worker, function, waiting.popleft())
            wait([worker.pipe for worker in self._busy], _WATCH_EVERY)
            for worker in [worker for worker in self._busy if worker.poll()]:
                item, result = self._busy.pop(worker), worker.result
                if not isinstance(result, Stopped):
                    self._idle.append(worker)
                    yield item, result
                    continue
                worker.kill()
                if result.may_be_innocent and worker.tasks > 1:
                    self._assign(_Worker(self._limits, self._prepare), function, item)
                else:
                    yield item, result

    def _assign(self, worker: "_Worker", function: Callable[[Any], Any], item: Any) -> None:
        self._busy[worker] = item
        worker.begin((function, item))


class _Worker:
    """The parent's end of one process."""

    def __init__(self, limits: Limits, prepare: Callable[[], object]) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs, prepare), daemon=True)
        self._process.start()
        theirs.close()
        self.tasks = 0
        self.result: Any = None
        self._limits = limits
        self._resting_bytes: int | None = None  # Known once it has prepared itself.

    def begin(self, task: tuple) -> None:
        """Hand it a task. One that is still preparing gets it afterwards, with its full time."""
        self._task = task
        if self._resting_bytes is None:
            return
        self.tasks += 1
        self._start_wall, self._start_cpu = time.monotonic(), self._usage()[0]
        with contextlib.suppress(OSError):  # If it has died, `poll` will find out.
            self.pipe.send(task)

    def poll(self) -> bool:
        """Whether the task is over. If so, `result` is its result or a `Stopped`."""
        try:
            if not self.pipe.poll():
                self.result = self._overrun()
                return self.result is not None
            self.result = self.pipe.recv()
        except (EOFError, OSError):
            if self._resting_bytes is None:
                raise DeviceError("A worker crashed as it started. Try `gpulab doctor`.") from None
            self.result = Stopped("crashed the process that worked on it", may_be_innocent=True)
        if self._resting_bytes is not None:
            return True
        if isinstance(self.result, Error):
            raise self.result
        self._resting_bytes = self._usage()[1]
        self.begin(self._task)
        return False

    def kill(self) -> None:
        """End the process, whatever it is doing."""
        self._process.kill()
        self._process.join()
        self.pipe.close()

    def _overrun(self) -> Stopped | None:
        if self._resting_bytes is None:
            return None
        (cpu, resident), limits = self._usage(), self._limits
        if resident - self._resting_bytes > limits.megabytes * _MEGABYTE:
            reason = f"needed more than the limit of {limits.megabytes:g} MB of memory"
            return Stopped(reason, may_be_innocent=True)
        wall = time.monotonic() - self._start_wall
        if max(cpu - self._start_cpu, wall / _WALL_ALLOWANCE) > limits.seconds:
            return Stopped(f"took longer than the limit of {limits.seconds:g} seconds")
        return None

    def _usage(self) -> tuple[float, int]:
        """Its CPU seconds and resident bytes. Where those are hidden, the wall clock remains."""
        try:
            process = psutil.Process(self._process.pid)
            times = process.cpu_times()
            return times.user + times.system, process.memory_info().rss
        except psutil.Error:
            return 0.0, 0


def _serve(pipe: Any, prepare: Callable[[], object]) -> None:
    """A worker's life: report that it is ready, then answer tasks until the parent has gone."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to deal with.
    with contextlib.suppress(EOFError, ConnectionError):
        pipe.send(_prepared(prepare))
        while True:
            pipe.send(_attempt(*pipe.recv()))


def _prepared(prepare: Callable[[], object]) -> Error | None:
    try:
        prepare()
    except Error as error:
        return error
    return None


def _attempt(function: Callable[[Any], Any], item: Any) -> Any:
    try:
        return function(item)
    except Exception as error:  # One student's work must never end the grading of the rest.
        return Stopped(f"raised {type(error).__name__}: {error}", may_be_innocent=True)
