"""Calling a function without running its kernels, and writing down what it asks of the GPU."""

import math
from collections.abc import Callable, Sequence
from contextvars import Context
from typing import Any

import numpy as np

from gpulab.browser.gpus import ANY_GPU, PageGpu, posing_as
from gpulab.browser.hangs import vet
from gpulab.browser.job import Job
from gpulab.browser.verdict import Expected
from gpulab.browser.writer import Writer
from gpulab.core.undo import Journal
from gpulab.errors import ArgumentError, LimitError
from gpulab.estimator.deferred import Deferred
from gpulab.perf.compare import Tolerance, parts, reference_arrays
from gpulab.runtime.arguments import array_of
from gpulab.runtime.array import Array
from gpulab.runtime.commands import CheckRange, Command, Dispatch, Download
from gpulab.runtime.device import device
from gpulab.runtime.execute import require_in_range
from gpulab.runtime.limits import check_limits
from gpulab.runtime.stream import intercept


class ShapeError(ArgumentError):
    """A function's outputs cannot be the reference's, whatever their values."""


class Reference:
    """What a function should return. What is worked out from it serves every job that has it.

    Without values it `is_local`: it takes what the local adapter computes for the first such job.
    """

    def __init__(self, values: Any, tolerance: Tolerance) -> None:
        self.arrays = None if values is None else reference_arrays(values)
        self.tolerance, self.is_local = tolerance, values is None
        self._expected: dict[tuple, Expected] = {}

    @classmethod
    def given(cls, reference: Any, tolerance: Tolerance) -> "Reference":
        """From a caller's argument, which may be a function of nothing."""
        with Journal():
            return cls(reference() if callable(reference) else reference, tolerance)

    def for_outputs(self, outputs: Sequence[Array]) -> list[Expected]:
        assert self.arrays is not None
        if not outputs:
            raise ShapeError(
                "The function returned nothing to compare: it must return its tensors."
            )
        if len(outputs) != len(self.arrays):
            count = len(self.arrays)
            raise ShapeError(f"There are {len(outputs)} outputs, but the reference has {count}.")
        for number, (got, want) in enumerate(zip(outputs, self.arrays, strict=True)):
            if got.shape != want.shape and not got.size == want.size == 1:
                raise ShapeError(f"The shape is {got.shape}, but the reference's is {want.shape}.")
            if (number, got.dtype) not in self._expected:
                self._expected[number, got.dtype] = Expected(want, got.dtype, self.tolerance)
        return [self._expected[number, got.dtype] for number, got in enumerate(outputs)]


def record(fn: Callable[[], Any], reference: Reference | None, gpu: PageGpu) -> Job:
    """The job of one call of `fn`, whose built-in ops choose their kernels for `gpu`.

    No tensor changes. Nothing is checked without a `reference`, or with a local one that would
    take too long to compute.
    """
    session = _Session(reference)
    try:
        return posing_as(gpu, device(), lambda: intercept(lambda: session.call(fn), session.handle))
    finally:
        _locally(session.deferred.settle)


def record_for_any_gpu(fn: Callable[[], Any], reference: Reference | None) -> Job:
    """A job that every browser can run, unless `fn` itself asks for more than that."""
    try:
        return record(fn, reference, ANY_GPU)
    except LimitError:
        return record(fn, reference, PageGpu.like(device()))


def _locally(action: Callable[..., Any], *arguments: Any) -> Any:
    """Run something on the local device as it really is, and outside the recording."""
    return Context().run(action, *arguments)


class _Session(Journal):
    """One call of a function. As a `Journal`, it puts back gradients and optimisers' state."""

    def __init__(self, reference: Reference | None) -> None:
        super().__init__()
        self.deferred = Deferred()
        self._reference, self._writer = reference, Writer()
        self._needs_values = reference is not None and reference.arrays is None
        self._is_paused = False
        self._downloads: list[tuple[Array, np.ndarray]] = []
        self._counted: dict[tuple, float] = {}

    def call(self, fn: Callable[[], Any]) -> Job:
        try:
            with self:
                outputs = self._tensors_behind(fn())
                if not self._writer.job.steps:
                    raise ArgumentError(
                        "The function gave the GPU nothing to do. It must launch a kernel, on "
                        "tensors that are on the GPU."
                    )
                pairs = _locally(self._with_expected, outputs)
                is_independent = self._reference is not None and not self._reference.is_local
                return _locally(self._writer.finish, pairs, is_independent)
        finally:
            self._downloads = []
            del self._writer  # What it holds would count as kept by the function.

    def note(self, owner: Any, state: Callable[[], Any]) -> None:
        self._paused(lambda: Journal.note(self, owner, state))

    def undo(self) -> None:
        self._paused(super().undo)

    def _paused(self, action: Callable[[], None]) -> None:
        """The copies that save and restore a state are no part of the job."""
        before, self._is_paused = self._is_paused, True
        try:
            action()
        finally:
            self._is_paused = before

    def handle(self, command: Command) -> None:
        if isinstance(command, Download):
            command.results = [_locally(self._read_back, array) for array in command.sources]
            self._downloads += zip(command.sources, command.results, strict=True)
        elif isinstance(command, CheckRange):
            if (values := _locally(self.deferred.values, command.indices)) is not None:
                require_in_range(values, command.allowed, command.complaint)
        else:
            count = _locally(self._instructions, command) if isinstance(command, Dispatch) else 0
            if not self._is_paused:
                self._writer.add(command)
            _locally(self.deferred.add, command, count)

    def _instructions(self, launch: Dispatch) -> float:
        """Vet a launch. One that the local device could not run counts as endless there."""
        asked = []

        def values(array: Array) -> np.ndarray:
            asked.append(array)
            found = self.deferred.values(array)
            return np.zeros(array.shape, array.dtype) if found is None else found

        sizes = (array.size for array in launch.arrays.values())
        key = launch.program, launch.workgroups, *launch.uniforms.values(), *sizes
        count = self._counted.get(key) or vet(launch, values, self._needs_values)
        if not asked:  # Otherwise the next launch like it may have other data.
            self._counted[key] = count
        try:
            check_limits(launch.program.device, launch.program.interface)
        except LimitError:
            return math.inf
        return count

    def _read_back(self, array: Array) -> np.ndarray:
        if (values := self.deferred.values(array)) is None:
            raise ArgumentError(
                "The function reads back a tensor that would take too long to compute here. "
                "Return the tensor instead."
            )
        return values

    def _tensors_behind(self, result: Any) -> list[Array]:
        """The returned tensors. Values that the function has just read back stand for theirs."""
        found = []
        for part in parts(result):
            is_numbers = isinstance(part, np.ndarray | np.number | int | float)
            array = self._read_from(np.ravel(part)) if is_numbers else array_of(part)
            if array is None or array.device is None:
                return []
            found.append(array)
        return found

    def _read_from(self, numbers: np.ndarray) -> Array | None:
        for array, values in reversed(self._downloads):
            if np.array_equal(values.ravel(), numbers, equal_nan=values.dtype.kind == "f"):
                return array
        return None

    def _with_expected(self, outputs: list[Array]) -> list[tuple[Array, Expected]]:
        if (reference := self._reference) is None:
            return []
        if reference.arrays is None:
            values = [self.deferred.values(array) for array in outputs]
            if not values or any(part is None for part in values):
                return []
            reference.arrays = reference_arrays(tuple(values))
        return list(zip(outputs, reference.for_outputs(outputs), strict=True))
