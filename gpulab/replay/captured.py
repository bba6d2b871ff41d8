"""A captured function: it runs as it is until two calls have done the same, and then replays."""

import functools
import warnings
from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from types import MethodType
from typing import Any

from gpulab.core import autograd
from gpulab.core.tensor import Tensor
from gpulab.errors import ArgumentTypeError, AutogradError
from gpulab.ops.base import Op
from gpulab.replay.compare import difference, warn_of_host_data
from gpulab.replay.plan import Plan
from gpulab.replay.recording import Recording, refusal, users_line
from gpulab.replay.trees import flatten, frozen, unflatten
from gpulab.runtime.array import Array
from gpulab.runtime.device import current_device
from gpulab.runtime.stream import is_intercepted
from gpulab.runtime.transfer import copy, snapshot

MOST_RECORDINGS = 32  # Of one function. Each holds the memory of its temporaries.
_MOST_TRIES = 3  # The first call may set things up, so it is the next two that must agree.


def capture(fn: Callable[..., Any]) -> "Captured":
    """A function that does what `fn` does, but once warm replays its commands without its Python.

    It is recorded anew for each set of tensor shapes and other arguments. Every other Python value
    that it reads is fixed then, except gradients and an optimiser's settings. What a replay could
    not repeat, such as reading a tensor back, is refused.

    >>> fast = capture(step)
    >>> loss = fast(tokens, targets)
    """
    if not callable(fn):
        raise ArgumentTypeError(
            f"capture takes a function, not a {type(fn).__name__}: write gl.capture(step)."
        )
    return Captured(fn)


@dataclass
class _Progress:
    """What is known of the calls with one set of shapes."""

    tries: int = 0
    recording: Recording | None = None  # Of the last call.
    outline: Any = None  # Of its result, and for each tensor there: is it a mask, and in a graph?
    flags: tuple[tuple[bool, bool], ...] = ()
    plan: Plan | None = None


class Captured:
    """What `capture` returns."""

    def __init__(self, fn: Callable[..., Any]) -> None:
        functools.update_wrapper(self, fn, updated=())
        self._fn = fn
        self._progress: OrderedDict[Hashable, _Progress] = OrderedDict()

    def __get__(self, owner: Any, kind: Any = None) -> Any:
        """So that it can decorate a method."""
        return self if owner is None else MethodType(self, owner)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        outline, tensors = flatten((args, kwargs))
        # A tool such as gl.check wants to see each command, and the CPU has no commands at all.
        if is_intercepted() or any(x.device == "cpu" for x in tensors):
            return self._fn(*args, **kwargs)
        progress = self._progress_for(outline, tensors)
        if progress.plan is not None:
            arrays = progress.plan.run([x._array for x in tensors if not _is_parameter(x)])
            if arrays is not None:
                return _result(progress, arrays)
            progress.tries, progress.recording, progress.plan = 0, None, None
        return self._record(progress, outline, tensors)

    def _progress_for(self, outline: Any, tensors: list[Tensor]) -> _Progress:
        facts = [
            (x.shape, x.dtype, x._array.device, x._is_mask, x.requires_grad, _leaf_of(x))
            for x in tensors
        ]
        key = frozen(outline), *facts, autograd.recording.get(), current_device()
        try:
            progress = self._progress.setdefault(key, _Progress())
        except TypeError as error:
            raise ArgumentTypeError(
                "A captured function takes tensors, and values that cannot change, such as numbers "
                f"({error}). Make an array into a tensor with gl.tensor(...)."
            ) from None
        self._progress.move_to_end(key)
        is_full = len(self._progress) > MOST_RECORDINGS
        if is_full and self._progress.popitem(last=False)[1].plan is None:
            warnings.warn(
                "This captured function keeps getting new shapes or numbers, so it is never "
                "replayed. Pass a number that changes, such as a position, in a tensor.",
                stacklevel=3,
            )
        return progress

    def _record(self, progress: _Progress, outline: Any, tensors: list[Tensor]) -> Any:
        # The function gets copies. Otherwise a tensor that it is given, and also knows by another
        # name, would look like an argument in both places.
        given = [x if _is_parameter(x) else _like(x, snapshot(x._array)) for x in tensors]
        copies = [(x._array, y._array) for x, y in zip(tensors, given, strict=True) if x is not y]
        versions = [(x.storage.version, y.storage.version) for x, y in copies]
        recording, (args, kwargs) = Recording([y for _, y in copies]), unflatten(outline, given)
        result = recording.watch(lambda: self._fn(*args, **kwargs))
        _write_back(copies, versions)
        after, tensors_after = flatten((args, kwargs))
        if frozen(after) != frozen(outline) or [*map(id, tensors_after)] != [*map(id, given)]:
            raise refusal(
                users_line(),
                "passes a list or a dict that the function changes, which a replay cannot do. "
                "Change the tensors in it in place, or return the new ones.",
            )

        result, outputs = flatten(result)
        if any(x.device == "cpu" for x in outputs):
            return unflatten(result, outputs)
        arrays = [x._array for x in outputs]
        recording.results = [recording.view(array) for array in arrays]
        flags = tuple((x._is_mask, x.requires_grad) for x in outputs)
        del outputs  # Their graphs hold temporaries.
        _advance(progress, recording, result, flags)
        return _result(progress, arrays)


def _advance(progress: _Progress, recording: Recording, outline: Any, flags: tuple) -> None:
    """Take in one more call: make the plan if it did what the last did, or refuse if none will."""
    before, outline_before = progress.recording, progress.outline
    progress.tries += 1
    progress.recording, progress.outline, progress.flags = recording, outline, flags
    if before is None:
        return
    if line := recording.kept_temporary():
        raise refusal(
            line,
            "makes a tensor that the function keeps, and a replay cannot repeat that assignment. "
            "Return it, or write it into a tensor that is already there with .copy_().",
        )
    if found := difference(before, recording):
        if found.may_settle and progress.tries < _MOST_TRIES:
            return
        raise refusal(found.line, found.problem)
    if before.results != recording.results or frozen(outline_before) != frozen(outline):
        raise refusal(
            users_line(),
            "calls a function whose result is not the same tensors and values each time. Return "
            "tensors, alone or in tuples, lists and dicts.",
        )
    warn_of_host_data(recording)
    progress.plan, progress.recording = Plan(recording), None


def _write_back(copies: list[tuple[Array, Array]], versions: list[tuple[int, int]]) -> None:
    """Give the caller's tensors the changes that the function made to its copies."""
    pairs = list(zip(copies, versions, strict=True))
    if any(original.storage.version != version for (original, _), (version, _) in pairs):
        raise refusal(
            users_line(),
            "passes a tensor that the function also changes under another name. Use only one name.",
        )
    for (original, changed), (_, version) in pairs:
        if changed.storage.version != version:
            copy(changed, original)


def _result(progress: _Progress, arrays: list[Array]) -> Any:
    tensors = [
        Tensor(array, _dead_end(array) if is_in_graph else None, is_mask)
        for array, (is_mask, is_in_graph) in zip(arrays, progress.flags, strict=True)
    ]
    return unflatten(progress.outline, tensors)


def _leaf_of(x: Tensor) -> autograd.Node | None:
    return x._edge.node if x._edge is not None and x.is_leaf else None


def _is_parameter(x: Tensor) -> bool:
    """A tensor that collects a gradient is known by who it is, like a weight that is not passed."""
    return _leaf_of(x) is not None


def _like(x: Tensor, array: Array) -> Tensor:
    return Tensor(array, _dead_end(array) if x.requires_grad else None, x._is_mask)


def _dead_end(array: Array) -> autograd.Edge | None:
    return autograd.record(_Boundary(), [], [array])[0]


class _Boundary(Op):
    """A replay builds no graph, so a gradient must not be dropped in silence where one ends."""

    name = "capture"

    def check_saved(self) -> None:
        raise AutogradError(
            "A gradient cannot flow into or out of a captured function. Capture the whole step, "
            "with its backward(), or detach() the tensor."
        )
