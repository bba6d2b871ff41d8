"""`estimate`: call a function, and model each launch that it makes instead of running it."""

import math
import os
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import numpy as np

from gpulab.checker.launches import simulating
from gpulab.core.undo import Journal
from gpulab.errors import ArgumentError, ArgumentTypeError
from gpulab.estimator import sampling
from gpulab.estimator.card import Card, find_card
from gpulab.estimator.deferred import Deferred
from gpulab.estimator.model import Use
from gpulab.estimator.result import Estimate, LaunchEstimate, of_launch, of_transfer
from gpulab.estimator.steering import steering_variables
from gpulab.runtime.array import Array
from gpulab.runtime.commands import CheckRange, Command, Copy, Dispatch, Download, Fill, Upload
from gpulab.runtime.execute import require_in_range
from gpulab.runtime.stream import intercept


class Effort(NamedTuple):
    """The most `launches` that are simulated, and the most `steps` for each.

    One that `surveys` looks at every workgroup before it chooses a sample.
    """

    launches: float = math.inf
    steps: int = sampling.MOST_STEPS
    surveys: bool = False


def estimate(fn: Callable[[], Any], gpu: str | os.PathLike = "H100") -> Estimate:
    """Predict how long `fn()` would keep a real GPU busy, and what it would wait for.

    Call it at its real size: only a sample of each launch is simulated, and no tensor changes.
    `gpu` is a shipped card, or a file from `gpulab bench --card FILE`.

    >>> estimate(lambda: x + y).bound
    'memory'
    """
    if not callable(fn):
        raise ArgumentTypeError(
            f"estimate takes a function that launches kernels, not a {type(fn).__name__}: "
            "write gl.estimate(lambda: kernel(...))."
        )
    return _estimate(fn, find_card(gpu), Effort())


def estimate_within(fn: Callable[[], Any], card: Card, effort: Effort) -> Estimate | None:
    """The estimate, or None if it would take more than that `effort`."""
    try:
        return _estimate(fn, card, effort)
    except sampling.TooLong:
        return None


def estimate_thoroughly(fn: Callable[[], Any]) -> Estimate:
    """An estimate for an H100 that no slow workgroup escapes. It takes seconds, not tenths."""
    return _estimate(fn, find_card("H100"), Effort(surveys=True))


def _estimate(fn: Callable[[], Any], card: Card, effort: Effort) -> Estimate:
    session = _Session(card, effort)
    intercept(lambda: session.call(fn), session.handle)
    session.deferred.settle()
    if not session.launches:
        raise ArgumentError(
            "estimate: the function launched no kernel, so there is nothing to estimate. It must "
            "call one, as in gl.estimate(lambda: kernel(...)), on tensors that are on the GPU."
        )
    return Estimate(session.card, session.launches, _notes(list(session.guessed)))


def _notes(guessed: list[str]) -> list[str]:
    if not guessed:
        return []
    others = f", and for {len(guessed) - 1} more" if len(guessed) > 1 else ""
    return [f"Some values would take too long to compute: zeros stood in for {guessed[0]}{others}."]


class _Session(Journal):
    """One call of a function. As a `Journal`, it puts back gradients and optimisers' state."""

    keeps_graphs = True

    def __init__(self, card: Card, effort: Effort) -> None:
        super().__init__()
        self.card, self.deferred = card, Deferred()
        self._effort, self._launches_left = effort, effort.launches
        self.launches: list[LaunchEstimate] = []
        self.guessed: dict[str, None] = {}  # The values that were not computed, each once.
        self._known: dict[Hashable, tuple[Use, LaunchEstimate]] = {}

    def call(self, fn: Callable[[], Any]) -> None:
        with self:
            fn()

    def note(self, owner: Any, state: Callable[[], Any]) -> None:
        self._uncounted(lambda: Journal.note(self, owner, state))

    def undo(self) -> None:
        self._uncounted(super().undo)

    def _uncounted(self, action: Callable[[], None]) -> None:
        """The copies that save and restore a state are no part of the function's time."""
        count = len(self.launches)
        action()
        del self.launches[count:]

    def handle(self, command: Command) -> None:
        match command:
            case Dispatch():
                self._dispatch(command)
            case Copy(_, target):
                self.launches.append(of_transfer("a copy", 2 * target.nbytes, self.card))
                self.deferred.add(command)
            case Fill(_, target):
                self.launches.append(of_transfer("a fill", target.nbytes, self.card))
                self.deferred.add(command)
            case Upload():
                self.deferred.add(command)
            case Download(sources):
                command.results = [self._values(x, "what the function read back") for x in sources]
            case CheckRange(indices, allowed, complaint):
                if (values := self.deferred.values(indices)) is not None:
                    require_in_range(values, allowed, complaint)

    def _dispatch(self, launch: Dispatch) -> None:
        with simulating(launch, "The estimate"):
            steering = steering_variables(launch.source.text, launch.program.interface.entry_point)
        contents = {
            name: self._values(array, f"`{name}`, which steers {launch.name}")
            for name, array in launch.arrays.items()
            if name in steering
        }
        sizes = tuple(array.nbytes for array in launch.arrays.values())
        code = launch.name, launch.source, launch.program.interface.entry_point
        key = (
            *code,
            *launch.constants.items(),
            launch.workgroups,
            sizes,
            *launch.uniforms.values(),
        )
        if contents or key not in self._known:
            self._launches_left -= 1
            if self._launches_left < 0:
                raise sampling.TooLong("There are too many launches.")
            effort = self._effort
            use = sampling.measure(launch, contents, self.card, effort.steps, effort.surveys)
            self._known[key] = use, of_launch(launch, use, self.card)
        use, result = self._known[key]
        self.launches.append(result)
        self.deferred.add(launch, sum(line.total["lanes"] for line in use.lines.values()))

    def _values(self, array: Array, role: str) -> np.ndarray:
        if (values := self.deferred.values(array)) is not None:
            return values
        self.guessed[role] = None
        return np.zeros(array.shape, array.dtype)
