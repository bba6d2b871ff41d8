"""Whether two calls did the same. Only then can a replay stand for every later call."""

import warnings
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np

from gpulab.replay.recording import Line, Recording, Step, refusal, with_arrays
from gpulab.runtime.commands import Dispatch, Upload


class Difference(NamedTuple):
    """Where two calls part. One that `may_settle` can come of work that only a first call does."""

    line: Line
    problem: str
    may_settle: bool


def difference(first: Recording, second: Recording) -> Difference | None:
    """The first thing that `second` did otherwise than `first`."""
    for a, b in zip_longest(first.steps, second.steps):
        if a is None or b is None or _outline(a, first) != _outline(b, second):
            problem = (
                "does other work, or uses another tensor, from one call to the next. Pass what "
                "changes as an argument, and change any other tensor in place."
            )
            return Difference((b or a).line, problem, may_settle=True)
    for a, b in zip(first.steps, second.steps, strict=True):
        if isinstance(b.command, Upload):
            if a.command.values.tobytes() != b.command.values.tobytes():
                problem = (
                    "makes a tensor from host data that changes from one call to the next. Make "
                    "it before the call, and pass it in."
                )
                return Difference(b.line, problem, may_settle=False)
        elif repr(_numbers(a.command)) != repr(_numbers(b.command)):  # So that NaN equals NaN.
            problem = (
                "uses a Python number that changes from one call to the next. Put it in a tensor, "
                "and pass that in."
            )
            return Difference(b.line, problem, may_settle=False)
    return None


def warn_of_host_data(recording: Recording) -> None:
    """Data that was the same twice may still change later, and a replay would never know."""
    for step in recording.steps:
        if isinstance(step.command, Upload) and not _is_plain(step.command.values):
            problem = (
                "makes a tensor from host data, and every replay will use the values that it has "
                "now. Make it once before the call, or pass it in if it changes."
            )
            message = str(refusal(step.line, problem))
            warnings.warn_explicit(message, UserWarning, *step.line)


def _is_plain(values: np.ndarray) -> bool:
    """One Python number, which is fixed like any other, or what `arange(n)` makes."""
    return values.ndim == 0 or (values.size > 2 and np.array_equal(values, np.arange(values.size)))


def _outline(step: Step, recording: Recording) -> Any:
    """All of a step but the numbers that it carries from the host."""
    views: list[Any] = []
    command = step.command
    with_arrays(command, lambda view: views.append((view, recording.slots[view.slot])))
    if isinstance(command, Dispatch):
        return command.source.text, command.name, command.constants, command.workgroups, views
    return type(command), getattr(command, "fn", None), views


def _numbers(command: Any) -> Any:
    return command.uniforms if isinstance(command, Dispatch) else getattr(command, "value", None)
