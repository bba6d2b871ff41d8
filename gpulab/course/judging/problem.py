"""What an exercise asks for: its shader, its test cases and its budget."""

import inspect
import keyword
import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from gpulab.checker import Counts
from gpulab.course.judging import arithmetic, markup
from gpulab.errors import ArgumentError
from gpulab.files import read_text
from gpulab.wgsl.interface import Interface, reflect

MEASURES = (*(count.name for count in fields(Counts)), "threads")


@dataclass(frozen=True)
class Case:
    """One test. `uniforms` holds the sizes and the inputs that are single numbers."""

    sizes: Mapping[str, float]
    uniforms: dict[str, float]
    inputs: dict[str, np.ndarray]
    expected: dict[str, np.ndarray]

    @property
    def elements(self) -> int:
        """How large it is."""
        return sum(array.size for array in (*self.inputs.values(), *self.expected.values()))


@dataclass(eq=False, repr=False)
class Problem:
    """The definition of an exercise. `Exercise` explains each field."""

    name: str
    shader: str | Path
    _: KW_ONLY
    inputs: Mapping[str, str | Callable[..., Any]]
    reference: Callable[..., Any]
    sizes: Sequence[Mapping[str, float]]
    threads: str | None = None
    workgroups: str | None = None
    budget: Mapping[str, str | int] = field(default_factory=dict)
    rtol: float = 2e-4
    atol: float = 2e-4
    repair: bool = False
    lesson: str | None = None
    points: float = 1

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[a-z][a-z0-9_]*", self.name) or keyword.iskeyword(self.name):
            raise ArgumentError(
                f"{self.name!r} cannot name an exercise, since it will name a Python variable too. "
                "Use lower-case letters, digits and _."
            )
        if not (isinstance(self.points, int | float) and 0 <= self.points < math.inf):
            raise ArgumentError(f"{self.name}: points={self.points!r} is not a number, 0 or more.")
        if not self.sizes:
            raise ArgumentError(f"{self.name} has no sizes: give some, as in [dict(n=5)].")
        if any(sizes.keys() != self.sizes[0].keys() for sizes in self.sizes):
            raise ArgumentError(f"{self.name}: every dict in sizes= must have the same names.")
        if self.threads and self.workgroups:
            raise ArgumentError(f"{self.name} has both threads= and workgroups=. Give one.")
        if unknown := self.budget.keys() - MEASURES:
            raise ArgumentError(
                f"{self.name}: a budget cannot limit {min(unknown)}, only {', '.join(MEASURES)}."
            )
        text = read_text(self.shader) if isinstance(self.shader, Path) else self.shader
        parts = markup.split(text)
        self.title = parts.title or self.name
        self.task, self.hints = parts.task, parts.hints
        self.starter, self.solution = parts.starter, parts.solution

    @cached_property
    def interface(self) -> Interface:
        """The buffers and the uniforms that the starter declares."""
        return reflect(self.starter, None, {})

    @cached_property
    def buffers(self) -> dict[str, np.dtype]:
        """Each buffer's name and type, in binding order."""
        return {buffer.name: buffer.dtypes[0] for buffer in self.interface.buffers}

    @cached_property
    def numbers(self) -> set[str]:
        """The names of the sizes and the single numbers, which fill the uniform's fields."""
        return {*self.sizes[0], *self.inputs} - self.buffers.keys()

    def validate(self) -> None:
        """Raise if the definition is faulty, so that its author hears of it and no student does."""
        read = {buffer.name for buffer in self.interface.buffers if not buffer.writable}
        read |= self.interface.field_names
        if missing := read - self.inputs.keys() - self.numbers:
            raise ArgumentError(
                f"{self.name}: the shader reads {min(missing)}, which inputs= lacks."
            )
        for case in self.cases():
            self.limits(case.sizes)
            arithmetic.whole_numbers(self.threads or self.workgroups or "", case.sizes)

    def cases(self, seed: int | str = 0) -> list[Case]:
        """A test for each of the sizes, smallest first."""
        rng = np.random.default_rng(list(f"{seed} {self.name}".encode()))
        return sorted((self._case(sizes, rng) for sizes in self.sizes), key=lambda c: c.elements)

    def limits(self, sizes: Mapping[str, float]) -> dict[str, int]:
        """The most that the budget allows of each measure, at these sizes."""
        return {
            measure: math.floor(arithmetic.evaluate(str(formula), sizes)[0])
            for measure, formula in self.budget.items()
        }

    def _case(self, sizes: Mapping[str, float], rng: np.random.Generator) -> Case:
        dtypes = self.buffers
        known: dict[str, Any] = dict(sizes)
        uniforms, inputs = dict(sizes), {}
        for name, recipe in self.inputs.items():
            if isinstance(recipe, str):
                values = normal(rng, *arithmetic.whole_numbers(recipe, sizes))
            else:
                values = self._call(recipe, known | {"rng": rng})
            if name in dtypes:
                inputs[name] = np.atleast_1d(values).astype(dtypes[name])
                # The reference starts from the very same numbers, and works in double precision.
                known[name] = inputs[name].astype(float if dtypes[name].kind == "f" else np.int64)
            elif np.size(values) == 1:
                known[name] = uniforms[name] = np.asarray(values).item()
            else:
                raise ArgumentError(f"{self.name}: the shader has no buffer called {name}.")
        results = self._call(self.reference, known)
        outputs = [buffer.name for buffer in self.interface.buffers if buffer.writable]
        if not isinstance(results, dict):
            results = dict.fromkeys(outputs[:1], results)
        if not results or results.keys() != set(outputs):
            raise ArgumentError(
                f"{self.name}: the reference must give an array for each read_write buffer "
                f"({', '.join(outputs) or 'there is none'}), in a dict if there are several."
            )
        if any(np.isnan(result).any() for result in results.values()):
            raise ArgumentError(f"{self.name}: the reference gives NaN, which nothing can match.")
        expected = {name: np.atleast_1d(results[name]).astype(dtypes[name]) for name in outputs}
        return Case(sizes, uniforms, inputs, expected)

    def _call(self, function: Callable[..., Any], known: dict[str, Any]) -> Any:
        """Call `function` with whichever of the known values it names."""
        parameters = inspect.signature(function).parameters
        for name, parameter in parameters.items():
            if name not in known and parameter.default is parameter.empty:
                raise ArgumentError(
                    f"{self.name}: a function asks for {name}, but can have {', '.join(known)}."
                )
        return function(**{name: known[name] for name in parameters if name in known})


def normal(rng: np.random.Generator, *shape: int) -> np.ndarray:
    """Random numbers with two decimals, so that a student can redo a failing case on paper."""
    return np.round(rng.standard_normal(shape), 2)
