"""Repeating an op's launches without the Python that chose them.

Choosing kernels, and checking and packing their arguments, takes longer than many kernels run. Yet
it comes out the same for all arrays of the same shapes and types. So the first such call is
watched, and later ones only allocate what it allocated and issue what it issued.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from gpulab.runtime import pipeline
from gpulab.runtime.array import Array, Shape, Storage
from gpulab.runtime.commands import Command, Dispatch
from gpulab.runtime.encoder import Grid
from gpulab.runtime.stream import intercept, issue
from gpulab.wgsl.template import Source

F = TypeVar("F", bound=Callable[..., Any])

_MOST_PLANS = 4096
_plans: dict[tuple, "_Plan"] = {}


def planned(fn: F) -> F:
    """Decorates a function that allocates arrays and launches built-in kernels, and does no more.

    Its arguments are arrays, and values that can be a dictionary's key. What it does must follow
    from those values and the arrays' shapes, types and device. It returns an array, None, or a
    tuple of those.
    """

    @wraps(fn)
    def call(*arguments: Any) -> Any:
        arrays: list[Array] = []
        storages: list[Storage] = []
        facts: list[Any] = [fn]
        for x in arguments:
            if type(x) is not Array:
                facts.append(x)
            elif x.whole_range:
                arrays.append(x)
                storages.append(x.storage)  # For x @ x, a plan cannot tell which x is which.
                facts.append((x.shape, x.dtype, x.device, storages.index(x.storage)))
            else:  # It is on the CPU, or empty, or part of another array.
                return fn(*arguments)
        key = tuple(facts)
        if plan := _plans.get(key):
            return plan.run(arrays)
        plan = _Plan(arrays)
        result = plan.watch(lambda: fn(*arguments))
        if len(_plans) >= _MOST_PLANS:
            forget_plans()
        if plan.is_complete:
            _plans[key] = plan
        return result

    return cast(F, call)


def forget_plans() -> None:
    """Have every op choose and check its launches afresh."""
    _plans.clear()


def clear_cache() -> None:
    """Empty the pipeline cache and zero its counts, so that the next launches compile again."""
    pipeline.clear_cache()
    forget_plans()


class _View(NamedTuple):
    """Part of the array with this `number`: an argument's place, or else a new array's."""

    number: int
    shape: Shape
    offset: int


class _Launch(NamedTuple):
    """A `Dispatch` with views for its arrays, and the numbers that it is first and last to use."""

    name: str
    source: Source
    views: dict[str, _View]
    uniforms: dict[str, bytes]
    workgroups: Grid
    choice: Any
    new: list[tuple[int, Shape, np.dtype]]
    finished: list[int]


class _Plan:
    """One call's launches. It holds no memory, and no pipeline."""

    def __init__(self, arguments: list[Array]) -> None:
        self._device = arguments[0].gpu
        self._numbers = {x.storage.serial: number for number, x in enumerate(arguments)}
        self._count = len(arguments)
        self._launches: list[_Launch] = []
        self._results: list[_View | None] = []
        self._is_tuple = False
        self.is_complete = True  # False once the call does something that `run` would leave out.

    def watch(self, fn: Callable[[], Any]) -> Any:
        """Call `fn`, whose commands are carried out as usual."""
        result = intercept(fn, self._note)
        self._is_tuple = isinstance(result, tuple)
        results, launched = result if self._is_tuple else [result], self._count
        self._results = [x and self._view(x, []) for x in results]
        self.is_complete &= self._count == launched

        last_uses = {x.number: launch for launch in self._launches for x in launch.views.values()}
        for number in last_uses.keys() - {x.number for x in self._results if x}:
            last_uses[number].finished.append(number)
        return result

    def run(self, arguments: list[Array]) -> Any:
        """Do with these arrays what the watched call did with its own."""
        memory, device = dict(enumerate(arguments)), self._device
        for name, source, views, uniforms, workgroups, choice, new, finished in self._launches:
            for number, shape, dtype in new:
                memory[number] = Array.empty(shape, dtype, device)
            arrays = {key: memory[n].view(shape, start) for key, (n, shape, start) in views.items()}
            program = pipeline.compiled(device, source)
            issue(Dispatch(name, source, program, {}, arrays, uniforms, workgroups, choice))
            del arrays  # With the numbers below, so that the pool can reuse their memory.
            for number in finished:
                del memory[number]
        results = [x and memory[x.number].view(x.shape, x.offset) for x in self._results]
        return tuple(results) if self._is_tuple else results[0]

    def _note(self, command: Command) -> None:
        if isinstance(command, Dispatch) and not command.constants:
            new: list[tuple[int, Shape, np.dtype]] = []
            views = {key: self._view(x, new) for key, x in command.arrays.items()}
            settings = command.uniforms, command.workgroups, command.choice
            self._launches.append(_Launch(command.name, command.source, views, *settings, new, []))
        else:
            self.is_complete = False
        issue(command)

    def _view(self, x: Array, new: list[tuple[int, Shape, np.dtype]]) -> _View:
        """Number the array's memory, and add it to `new` if this is its first use."""
        storage = x.storage
        if storage.serial not in self._numbers:
            self.is_complete &= storage.version == 0  # Or it holds values from somewhere else.
            shape = x.shape if x.whole_range else (storage.nbytes // x.dtype.itemsize,)
            new.append((self._count, shape, x.dtype))
            self._numbers[storage.serial] = self._count
            self._count += 1
        return _View(self._numbers[storage.serial], x.shape, x.offset)
