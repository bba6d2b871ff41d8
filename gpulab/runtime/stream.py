"""The one hook that every command passes. The checker, the profiler and sweeps step in here."""

from collections.abc import Callable
from contextvars import ContextVar, copy_context
from typing import Any, TypeVar

from gpulab.runtime.commands import Command
from gpulab.runtime.execute import execute

T = TypeVar("T")

_consumer: ContextVar[Callable[[Command], None]] = ContextVar("consumer", default=execute)


def issue(command: Command) -> None:
    """Have a command carried out: by the GPU, unless something has intercepted it."""
    _consumer.get()(command)


def intercept(fn: Callable[[], T], handle: Callable[[Any], None], kind: Any = Command) -> T:
    """Call `fn()`, and give `handle` each command of a `kind` that it issues on this thread.

    What `handle` itself issues goes on to where commands went before. So one that only watches
    ends with `issue(command)`.
    """
    before = _consumer.get()

    def consume(command: Command) -> None:
        if isinstance(command, kind):
            _with_consumer(before, lambda: handle(command))
        else:
            before(command)

    return _with_consumer(consume, fn)


def is_intercepted() -> bool:
    return _consumer.get() is not execute


def _with_consumer(consumer: Callable[[Command], None], fn: Callable[[], T]) -> T:
    context = copy_context()  # Nothing has to be put back, so Ctrl-C cannot leave it changed.
    context.run(_consumer.set, consumer)
    return context.run(fn)
