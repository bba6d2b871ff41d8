"""One configuration's trial: run it, check it against the reference, time it, check it again."""

import math
import numbers
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from tqdm import tqdm

from gpulab.core.undo import Journal
from gpulab.display.units import format_rate, format_time
from gpulab.errors import ArgumentError, DeviceError, Error, LimitError
from gpulab.perf.compare import Tolerance, host_arrays, reference_arrays
from gpulab.perf.guard import Guard, Leftovers
from gpulab.perf.shaders import Shader, fingerprint
from gpulab.perf.space import Config, Space, describe, per_config
from gpulab.perf.timing import FirstCall, Timing, first_call, time_warm
from gpulab.runtime.commands import Dispatch
from gpulab.runtime.device import Device
from gpulab.runtime.stream import intercept, issue
from gpulab.wgsl.template import Source

STATUSES = ("ok", "wrong", "illegal", "error")

Amount = float | Callable[..., float] | None


@dataclass(frozen=True)
class Row:
    """How one configuration fared. Only an "ok" one is timed; `message` explains the others.

    `status` is "ok", "wrong" (it disagrees with the reference), "illegal" (it raised `LimitError`)
    or "error" (it raised anything else). `flops` and `bytes` are one call's work, if given.
    """

    config: Config
    status: str
    timing: Timing | None = None
    message: str = ""
    flops: float | None = None
    bytes: float | None = None
    shaders: tuple[Shader, ...] = ()

    @property
    def rate(self) -> str:
        """Such as "1.2 TFLOP/s", or "" if the work is not known."""
        work = ((self.flops, "FLOP"), (self.bytes, "B"))
        seconds = self.timing.median if self.timing else 0
        return ", ".join(format_rate(n / seconds, unit) for n, unit in work if n and seconds)

    def __repr__(self) -> str:
        if self.timing is None:
            return f"{describe(self.config)}: {self.status}. {self.message}".rstrip()
        rate = self.rate and f" ({self.rate})"
        where = " on a software adapter" if self.timing.is_software else ""
        return f"{describe(self.config)}: {format_time(self.timing.median)}{rate}{where}"


@dataclass
class Outcome:
    """A trial's row, and what else was seen on the way."""

    row: Row
    device: Device | None = None
    outputs: list[np.ndarray] | None = None
    wanted: list[np.ndarray] | None = None
    text: str = ""  # What the function returned, if that is a string.
    sources: dict[Source, str] = field(default_factory=dict)  # Each with its kernel's name.
    shapes: set[str] = field(default_factory=set)  # Each launch's tensors', to a power of two.
    choices: list[tuple[str, dict]] = field(default_factory=list)  # See `Kernel.choice`.


class Trials:
    """Tries configurations of one function. The arguments are `sweep`'s."""

    def __init__(
        self,
        fn: Callable[..., Any],
        space: Space,
        reference: Any,
        tolerance: Tolerance,
        flops: Amount = None,
        bytes: Amount = None,
    ) -> None:
        self._fn, self.tolerance = fn, tolerance
        self._leftovers = Leftovers()
        if reference is not None and not callable(reference):
            reference = tuple(reference_arrays(reference))  # Now, in case `fn` overwrites it.
        self._reference = per_config("The reference", reference, space)
        self._work = {
            name: per_config(name, amount if callable(amount) else _amount(name, amount), space)
            for name, amount in (("flops", flops), ("bytes", bytes))
        }

    def call(self, config: Config) -> Any:
        return self._fn(**config)

    def work(self, config: Config) -> dict[str, Any]:
        """The `flops` and `bytes` of one call, as a `Row` holds them."""
        return {name: _amount(name, amount(config)) for name, amount in self._work.items()}

    def run(self, config: Config, seconds: float | None, keep_outputs: bool = False) -> Outcome:
        """Try one configuration, and time it for about `seconds` unless that is None."""
        outcome, shaders = Outcome(Row(config, "ok")), set()
        call = partial(self._fn, **config)

        def watch(launch: Dispatch) -> None:
            shaders.add(fingerprint(launch))
            outcome.sources.setdefault(launch.source, launch.name)
            outcome.shapes.add(_shape_class(launch))
            if launch.choice:
                outcome.choices.append(launch.choice)
            guard.prepare(launch)
            issue(launch)

        def watched() -> Any:
            outcome.choices.clear()
            return intercept(call, watch, Dispatch)

        timing, work = None, {}
        try:
            with Journal():
                if (reference := self._reference(config)) is not None:
                    outcome.wanted = reference_arrays(reference)
            marks_unwritten = outcome.wanted is not None or keep_outputs
            with Guard(self._leftovers, marks_unwritten) as guard:
                first, message = self._check(watched, guard, outcome, keep_outputs)
                if not message and seconds is not None:
                    timing = time_warm(call, first, seconds)
                    message = self._check_again(watched, guard, outcome)
            status, timing = ("wrong", None) if message else ("ok", timing)
            work = self.work(config)
        except DeviceError:
            raise  # No other configuration could run either.
        except Exception as error:
            status = "illegal" if isinstance(error, LimitError) else "error"
            timing, message = None, explain(error)
        outcome.row = Row(config, status, timing, message, shaders=tuple(sorted(shaders)), **work)
        return outcome

    def _check(
        self, call: Callable[[], Any], guard: Guard, outcome: Outcome, keep_outputs: bool
    ) -> tuple[FirstCall, str]:
        result, first = first_call(call)
        outcome.device, outcome.text = first.device, result if isinstance(result, str) else ""
        if outcome.wanted is not None or keep_outputs:
            outcome.outputs = host_arrays(result)
        if outcome.wanted is None:
            return first, ""
        complaint = self.tolerance.complaint(outcome.outputs, outcome.wanted)
        if not complaint and (suspects := guard.suspects(result, self.tolerance)):
            guard.start_over_without(suspects)
            # A function that makes its own output then gets a marked buffer from the pool.
            del result, suspects
            outcome.outputs = host_arrays(call())
            complaint = self.tolerance.complaint(outcome.outputs, outcome.wanted)
        return first, complaint

    def _check_again(self, call: Callable[[], Any], guard: Guard, outcome: Outcome) -> str:
        """The timed calls go unchecked, and a function that keeps state may have gone wrong."""
        if outcome.wanted is None:
            return ""
        guard.start_over()
        _, complaint = self._check(call, guard, outcome, keep_outputs=True)
        return complaint and f"It was right at first, but not after it was timed. {complaint}"


def _shape_class(launch: Dispatch) -> str:
    return " ".join(
        f"{array.dtype}{[round(math.log2(size or 1)) for size in array.shape]}"
        for array in launch.arrays.values()
    )


def _amount(name: str, value: Any) -> float | None:
    if value is not None and not (isinstance(value, numbers.Real) and 0 <= float(value) < math.inf):
        raise ArgumentError(f"{name} must be a finite number of at least 0, not {value!r}.")
    return None if value is None else float(value)


def explain(error: Exception) -> str:
    """gpulab's own messages stand alone. Another needs its class to make sense."""
    return str(error) if isinstance(error, Error) else f"{type(error).__name__}: {error}"


def progress_bar(items: Iterable[Any], name: str, shown: bool) -> tqdm:
    """A line of text that goes when it is done. A notebook would paint standard error red."""
    file = sys.stdout if "ipykernel" in sys.modules else sys.stderr
    return tqdm(items, name, leave=False, file=file, disable=not shown, unit="config")
