"""Commands that are put off until their results are needed, which most never are.

A command that does run writes to storage of its own, so the caller's tensors never change.
"""

import gc
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from gpulab.runtime.array import Array, Shape, Storage
from gpulab.runtime.commands import Copy, Dispatch, Fill, Upload
from gpulab.runtime.device import Device
from gpulab.runtime.stream import issue
from gpulab.runtime.transfer import copy, download, filled

Writer = Dispatch | Copy | Fill | Upload

# The most instructions, over all threads, that are run to learn some values. A software adapter
# takes a few seconds over them.
MOST_INSTRUCTIONS = 3e9


@dataclass(eq=False)
class _Contents:
    """What a storage holds at one moment: what `step` leaves there, or else nothing yet."""

    device: Device | None
    nbytes: int
    dtype: np.dtype
    step: "_Step | None" = None
    storage: Storage | None = None  # Where to find it, once it is known.

    def whole(self, storage: Storage) -> Array:
        return Array(storage, (self.nbytes // self.dtype.itemsize,), self.dtype)

    def zeros(self) -> Storage:
        return filled((self.nbytes // self.dtype.itemsize,), 0, self.dtype, self.device).storage


class _View(NamedTuple):
    """An array that does not keep its storage alive."""

    contents: _Contents
    shape: Shape
    dtype: np.dtype
    offset: int


@dataclass(eq=False)
class _Step:
    """A command whose arrays are views of `inputs`. `outputs` are what it turns some into."""

    number: int
    instructions: float
    command: Any = None
    inputs: list[_Contents] = field(default_factory=list)
    outputs: dict[_Contents, _Contents] = field(default_factory=dict)


class Deferred:
    """Keeps the commands of one call of a function."""

    def __init__(self) -> None:
        self._latest: WeakKeyDictionary[Storage, _Contents] = WeakKeyDictionary()
        self._numbers = itertools.count()
        self._first_serial = Storage(None, 0).serial

    def add(self, command: Writer, instructions: float = 0) -> None:
        """Put off a command that takes so many `instructions`."""
        step = _Step(next(self._numbers), instructions)
        before: dict[Storage, _Contents] = {}

        def view(array: Array) -> _View:
            contents = before.setdefault(array.storage, self._contents(array))
            return _View(contents, array.shape, array.dtype, array.offset)

        if isinstance(command, Upload):
            command = replace(command, values=command.values.copy())
        step.command, step.inputs = _with_arrays(command, view), list(before.values())
        for storage in {array.storage for array in _written(command)}:
            after = replace(before[storage], step=step, storage=None)
            self._latest[storage] = step.outputs[before[storage]] = after
        # A tensor that the function makes from the host and keeps is then whole, even if it raises.
        if isinstance(command, Upload | Fill) and self._is_new(command.target.storage):
            issue(command)

    def values(self, array: Array) -> np.ndarray | None:
        """What `array` would hold now, or None if that would take too long to compute."""
        contents = self._contents(array)
        steps = _steps_behind([contents])
        if sum(step.instructions for step in steps) > MOST_INSTRUCTIONS:
            return None
        _run(steps)
        if contents.storage is None:
            return np.zeros(array.shape, array.dtype)
        return download(Array(contents.storage, array.shape, array.dtype, array.offset))

    def settle(self) -> None:
        """Compute the tensors that the function made and has kept, such as a cached table."""

        def kept() -> dict[Storage, _Contents]:
            return {x: contents for x, contents in self._latest.items() if self._is_new(x)}

        if kept():
            gc.collect()
        _run(_steps_behind(list((tensors := kept()).values())))
        for storage, contents in tensors.items():
            assert contents.storage is not None
            copy(contents.whole(contents.storage), contents.whole(storage))

    def _is_new(self, storage: Storage) -> bool:
        return storage.serial > self._first_serial

    def _contents(self, array: Array) -> _Contents:
        storage = array.storage
        if storage in self._latest:
            return self._latest[storage]
        known = storage if storage.version else None
        return _Contents(storage.device, storage.nbytes, array.dtype, storage=known)


def _written(command: Writer) -> list[Array]:
    if isinstance(command, Dispatch):
        return [command.arrays[name] for name in command.program.outputs]
    return [command.target]


def _with_arrays(command: Any, change: Callable[[Any], Any]) -> Any:
    if isinstance(command, Dispatch):
        return replace(command, arrays={name: change(x) for name, x in command.arrays.items()})
    if isinstance(command, Copy):
        return Copy(change(command.source), change(command.target))
    return replace(command, target=change(command.target))


def _steps_behind(wanted: Sequence[_Contents]) -> list[_Step]:
    """The steps that have yet to run for these contents to be known, in order."""
    steps: set[_Step] = set()
    pending = list(wanted)
    while pending:
        contents = pending.pop()
        if contents.storage is None and contents.step and contents.step not in steps:
            steps.add(contents.step)
            pending += contents.step.inputs
    return sorted(steps, key=lambda step: step.number)


def _run(steps: list[_Step]) -> None:
    for step in steps:
        storages = {x: x.storage or x.zeros() for x in step.inputs}
        for before, after in step.outputs.items():
            if before.storage is not None:
                storages[before] = Storage(before.device, before.nbytes)
                copy(before.whole(before.storage), before.whole(storages[before]))
            after.storage = storages[before]
        issue(_bound(step.command, storages))
        step.command, step.inputs, step.outputs = None, [], {}  # Frees what only it needed.


def _bound(command: Any, storages: dict[_Contents, Storage]) -> Writer:
    return _with_arrays(command, lambda x: Array(storages[x.contents], x.shape, x.dtype, x.offset))
