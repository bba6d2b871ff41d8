"""Timing a passed answer, and the solution beside it, on the GPU behind the page."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import ipywidgets
import numpy as np
from IPython.display import HTML

from gpulab.browser.link import Link
from gpulab.browser.problems import PERIOD
from gpulab.browser.recording import Reference, record
from gpulab.browser.speed import with_speed
from gpulab.browser.words import failure, remark, row_html
from gpulab.course.catalog import built_in
from gpulab.course.catalog.timed import USED_UP, timed_sizes
from gpulab.course.exercise import Exercise
from gpulab.course.judging.answer import Answer
from gpulab.course.judging.arithmetic import spell
from gpulab.course.judging.case import Case, tolerance_for
from gpulab.display import html
from gpulab.display.still import Still
from gpulab.display.units import three_digits
from gpulab.perf.compare import Tolerance
from gpulab.perf.trial import Row
from gpulab.runtime.array import Array
from gpulab.runtime.device import device
from gpulab.runtime.transfer import copy, upload

_SECONDS = 0.2
_RTOL = 1e-3  # Longer sums than the judge's round more.
_YOURS, _SOLUTION = "Yours", "The solution"


class AnswerTimer(Still, ipywidgets.VBox):
    """A button, which appears once a page with WebGPU has said hello. `rows` are the results."""

    _how_to_revive = "Run this cell again to time it in the browser."

    def __init__(self, exercise: Exercise, answer: Answer, with_solution: bool) -> None:
        self._exercise, self._kernels = exercise, {_YOURS: answer}
        if with_solution and exercise.solution is not None:
            self._kernels[_SOLUTION] = exercise.kernel()
        self.rows: dict[str, Row] = {}
        self._sizes = ""
        self._is_checked = exercise.validator is None  # Otherwise there are many right answers.
        self._used_up = used_up(exercise)
        self.button = ipywidgets.Button(layout={"width": "max-content"})
        self.button.on_click(lambda _: self._start())
        self._text, self.link = ipywidgets.HTML(), Link(self._draw)
        super().__init__([self.button, self._text, self.link])
        self._draw()

    def static(self) -> HTML:
        return HTML(self._text.value)

    def _start(self) -> None:
        self.link.forget()
        self.rows, self._sizes = {}, ""
        with_speed(self.link, self._submit, partial(self._done, _YOURS))
        self._draw()

    def _submit(self, speed: float) -> None:
        assert self.link.gpu
        name = _YOURS
        try:
            case = timed_case(self._exercise, speed)
            self._sizes = spell(case.sizes)
            tolerance = Tolerance(timed_rtol(self._exercise))
            reference = (
                Reference(tuple(case.expected.values()), tolerance) if self._is_checked else None
            )
            for name, kernel in reversed(
                self._kernels.items()
            ):  # So a failure spares the solution.
                job = record(launcher(kernel, case, self._used_up), reference, self.link.gpu)
                self.link.submit(job, _SECONDS, partial(self._done, name))
        except Exception as error:  # Jupyter hides what a callback raises.
            self._done(name, failure(error))

    def _done(self, name: str, row: Row) -> None:
        self.rows[name] = row
        self._draw()

    def _draw(self) -> None:
        gpu = self.link.gpu
        self.button.description = f"Time it on {gpu.name}" if gpu else ""
        self.button.layout.display = None if gpu else "none"
        lines = [
            [html.bold(name), row_html(self.rows[name], self._is_checked)]
            for name in self._kernels
            if name in self.rows
        ]
        if not gpu:
            note = f"It cannot be timed in the browser. {self.link.obstacle}"
        else:
            note = "Timing…" if self.link.is_waiting else self._comparison()
        self._text.value = html.join(lines and html.table(lines), note and remark(note))
        self._keep_still()

    def _comparison(self) -> str:
        times = {name: row.timing.median for name, row in self.rows.items() if row.timing}
        if len(times) < 2:
            return self._sizes and f"At {self._sizes}."
        ratio = three_digits(times[_YOURS] / times[_SOLUTION])
        text = f"At {self._sizes}, yours takes {ratio} times as long as the solution."
        if self._used_up:
            text += f" Both times include resetting {' and '.join(self._used_up)}."
        return text

    def __repr__(self) -> str:
        return f"AnswerTimer({self._exercise.name})"


def timed_case(exercise: Exercise, speed: float) -> Case:
    """A case that suits a GPU of this speed. Its inputs repeat, so little of them is sent."""
    case = exercise._case(timed_sizes(exercise, speed), np.random.default_rng(0))
    if exercise not in built_in():
        return case  # Its inputs may obey rules that repeating would break.
    case = replace(case, inputs={name: _repeating(x) for name, x in case.inputs.items()})
    return replace(case, expected=exercise._expected(case.known))


def timed_rtol(exercise: Exercise) -> float:
    """The relative tolerance at a timed size."""
    dtypes = (exercise.buffers[name] for name in exercise.outputs)
    return max(_RTOL, *(tolerance_for(dtype, exercise.rtol) for dtype in dtypes))


def used_up(exercise: Exercise) -> Sequence[str]:
    """The inputs that must be put back before each launch, or it would not repeat the first."""
    return USED_UP.get(exercise.name, ()) if exercise in built_in() else ()


def _repeating(values: np.ndarray) -> np.ndarray:
    """Whole rows repeat, since a recipe may have given each row a purpose."""
    return np.resize(values[: PERIOD * len(values) // values.size | 1], values.shape)


def launcher(kernel: Answer, case: Case, reset: Sequence[str] = ()) -> Callable[[], Any]:
    """A function that launches the kernel on the case, and returns its outputs.

    Each call first gives the inputs named in `reset` their original values.
    """
    arrays = {name: upload(values, device()) for name, values in case.inputs.items()}
    for name, values in case.expected.items():
        if name not in arrays:
            arrays[name] = Array.empty(values.shape, values.dtype, device())
    originals = {name: upload(case.inputs[name], device()) for name in reset}

    def launch() -> tuple[Array, ...]:
        for name, original in originals.items():
            copy(original, arrays[name])
        kernel(**arrays, **case.uniforms)
        return tuple(arrays[name] for name in case.expected)

    return launch
