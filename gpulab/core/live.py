"""Python that a replay must run again, because it reads or changes state on the host.

`gl.capture` replays a function's commands without its Python. But `.grad` is a Python attribute,
and so are an optimiser's learning rate and count of steps. The code that uses them says so here.
"""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

# Set while `gl.capture` records. It is given the function and its arguments, and makes the call.
recorder: ContextVar[Callable[..., Any] | None] = ContextVar("recorder", default=None)


def live(fn: Callable[..., Any], *arguments: Any) -> Any:
    """`fn(*arguments)`, now and in every replay. It returns an array or None."""
    record = recorder.get()
    return fn(*arguments) if record is None else record(fn, arguments)
