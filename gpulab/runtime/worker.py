"""A thread that makes all of a device's calls to wgpu.

Ctrl-C can stop Python between any two calls, and wgpu does not recover from being left halfway
through a submission. But Python interrupts only the main thread. So the main thread hands each job
to this one and waits, and Ctrl-C ends the waiting, never the job.
"""

import threading
from collections.abc import Callable
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")

_NAP_SECONDS = 0.1  # Windows cannot interrupt a wait, so a long one is made of short ones.
_LONG_WAIT_NAPS = 5


class Worker:
    """Runs jobs one at a time, in the order that they were given.

    `concurrent.futures` would not do: Ctrl-C can leave its locks held. SimpleQueue is safe from
    that, because it is written in C.
    """

    def __init__(self) -> None:
        self._jobs: SimpleQueue[tuple[Callable[[], Any], SimpleQueue]] = SimpleQueue()
        threading.Thread(target=self._serve, name="gpulab driver", daemon=True).start()

    def call(self, job: Callable[[], T]) -> T:
        """Return what `job()` returns on the worker's thread, or raise what it raises."""
        reply: SimpleQueue[tuple[T, list[BaseException]]] = SimpleQueue()
        self._jobs.put((job, reply))
        result, errors = _wait_for(reply)
        if errors:
            raise errors.pop()  # Kept in a variable, it would hold its traceback's tensors alive.
        return result

    def _serve(self) -> None:
        while True:
            job, reply = self._jobs.get()
            try:
                outcome: tuple[Any, list[BaseException]] = job(), []
            except BaseException as error:
                outcome = None, [error]
            del job  # Before the caller goes on, so that memory is freed when it expects.
            reply.put(outcome)
            del outcome


def _wait_for(reply: SimpleQueue[T]) -> T:
    naps = 0
    try:
        while True:
            try:
                return reply.get(timeout=_NAP_SECONDS)
            except Empty:
                naps += 1
    except KeyboardInterrupt as interrupt:
        if naps >= _LONG_WAIT_NAPS:
            interrupt.add_note(
                "The GPU is still busy. If a kernel never ends, restart Python and run it under "
                "gl.check(lambda: ...), which finds endless loops without launching them."
            )
        raise
