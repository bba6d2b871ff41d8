"""One call's commands, with each allocation replaced by a number so that other memory can serve."""

import gc
import linecache
import sys
import weakref
from collections.abc import Callable, Sequence
from contextvars import copy_context
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gpulab.core import creation, live
from gpulab.errors import CaptureError
from gpulab.runtime.array import Array, Shape, Storage
from gpulab.runtime.commands import CheckRange, Copy, Dispatch, Download, Fill, Upload
from gpulab.runtime.device import Device
from gpulab.runtime.execute import is_bindable
from gpulab.runtime.stream import intercept, issue


class View(NamedTuple):
    """An array, as part of the allocation in one slot."""

    slot: int
    shape: Shape
    dtype: np.dtype
    offset: int


@dataclass(frozen=True)
class Slot:
    """An allocation that a call used, and where it came from.

    An "argument" is passed in, a "temporary" is made by the call, a "live" one is returned by
    Python that runs in every replay, and an "outside" one, such as a weight, was there already.
    """

    origin: str
    device: Device | None
    nbytes: int
    outside: "weakref.ref[Storage] | None" = None


@dataclass
class LiveCall:
    """A call of `core.live.live`. It stands among the commands."""

    fn: Callable[..., Any]
    arguments: tuple = field(compare=False)  # Which leaf or optimiser is fixed at capture.
    result: View | None


class Line(NamedTuple):
    """A line of the user's program."""

    file: str
    number: int


class Step(NamedTuple):
    """A command whose arrays are views, with the slots that it uses and the line that issued it."""

    command: Any
    slots: tuple[int, ...]
    line: Line
    is_staged: bool = False


def with_arrays(command: Any, change: Callable[[Any], Any]) -> Any:
    """A command with each of its arrays, or views, changed."""
    match command:
        case Dispatch():
            return replace(command, arrays={k: change(x) for k, x in command.arrays.items()})
        case Copy(source, target):
            return Copy(change(source), change(target))
        case Fill() | Upload():
            return replace(command, target=change(command.target))
        case CheckRange(indices, allowed, complaint):
            return CheckRange(change(indices), allowed, complaint)
    arguments = tuple(change(x) if isinstance(x, Array | View) else x for x in command.arguments)
    return replace(command, arguments=arguments)


class Recording:
    """Watches one call of a function, whose commands are carried out as usual."""

    def __init__(self, arguments: Sequence[Array]) -> None:
        self.slots: list[Slot] = []
        self.steps: list[Step] = []
        self.results: list[View] = []
        self._numbers: weakref.WeakKeyDictionary[Storage, int] = weakref.WeakKeyDictionary()
        self._is_paused = False
        for array in arguments:
            self._add_slot(array.storage, "argument")

    def watch(self, fn: Callable[[], Any]) -> Any:
        """Call `fn` and record it."""
        self._random_state = _random_state()
        context = copy_context()
        context.run(live.recorder.set, self._record_live)
        return context.run(intercept, fn, self._record)

    def view(self, array: Array) -> View:
        storage = array.storage
        if storage not in self._numbers:
            # Nothing has written memory that the call has only just made.
            is_new = storage.version == 0 or storage.nbytes == 0
            self._add_slot(storage, "temporary" if is_new else "outside")
        return View(self._numbers[storage], array.shape, array.dtype, array.offset)

    def kept_temporary(self) -> Line | None:
        """The line that made a tensor which the call has kept somewhere, if it has kept one."""
        handed_on = {view.slot for view in self.results}
        handed_on.update(*(s.slots for s in self.steps if isinstance(s.command, LiveCall)))

        def kept() -> set[int]:
            alive = {number for storage, number in self._numbers.items() if storage.nbytes}
            return {number for number in alive if self.slots[number].origin == "temporary"}

        if kept() - handed_on:
            gc.collect()  # It may be only a cycle that holds it.
        slots = kept() - handed_on
        return next((step.line for step in self.steps if slots.intersection(step.slots)), None)

    def _add_slot(self, storage: Storage, origin: str) -> None:
        self._numbers[storage] = len(self.slots)
        outside = weakref.ref(storage) if origin == "outside" else None
        self.slots.append(Slot(origin, storage.device, storage.nbytes, outside))

    def _record(self, command: Any) -> None:
        if not self._is_paused:
            self._refuse_if_unrepeatable(command)
            kept = command
            if isinstance(command, Upload):
                kept = replace(command, values=command.values.copy())
            self._add_step(kept, isinstance(command, Dispatch) and _is_staged(command))
        issue(command)

    def _record_live(self, fn: Callable[..., Any], arguments: tuple) -> Any:
        if self._is_paused:
            return fn(*arguments)
        self._add_step(LiveCall(fn, arguments, None))
        self._is_paused = True  # A replay calls `fn`, which then issues its own commands.
        try:
            result = fn(*arguments)
        finally:
            self._is_paused = False
        if result is not None:
            self._add_slot(result.storage, "live")
            self.steps[-1].command.result = self.view(result)
        return result

    def _add_step(self, command: Any, is_staged: bool = False) -> None:
        slots = []

        def numbered(array: Array) -> View:
            view = self.view(array)
            slots.append(view.slot)
            return view

        command = with_arrays(command, numbered)
        self.steps.append(Step(command, tuple(slots), users_line(), is_staged))

    def _refuse_if_unrepeatable(self, command: Any) -> None:
        if isinstance(command, Download):
            raise refusal(
                users_line(),
                "reads a tensor back, and a replay has no Python to give the values to. Return "
                "the tensor, and read it after the call.",
            )
        if isinstance(command, Upload) and _random_state() != self._random_state:
            raise refusal(
                users_line(),
                "uses random numbers from the host, and a replay would repeat the same ones. Draw "
                "them before the call, and pass them in as a tensor.",
            )


def _random_state() -> Any:
    return creation.generator().bit_generator.state


def _is_staged(launch: Dispatch) -> bool:
    program, arrays = launch.program, launch.arrays
    written = [arrays[name].storage for name in program.outputs]
    return not all(is_bindable(buffer, arrays[buffer.name], written) for buffer in program.buffers)


def users_line() -> Line:
    """The innermost line that is being run outside gpulab."""
    frame: Any = sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] == "gpulab":
        frame = frame.f_back
    return Line(frame.f_code.co_filename, frame.f_lineno)


def refusal(line: Line, problem: str) -> CaptureError:
    """An error that quotes the line. `problem` says what the line does."""
    quoted = linecache.getline(*line).strip()
    where = f"capture: line {line.number} of {Path(line.file).name} {problem}"
    return CaptureError(f"{where}\n\n{line.number:>5} | {quoted}" if quoted else where)
