"""What an exercise asks for: its shader, its test cases and its budget."""

import keyword
import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from gpulab.course.judging import arithmetic, markup
from gpulab.course.judging.case import (
    TOLERANCE,
    Case,
    arguments_for,
    normal,
    tolerance_for,
    typical_size,
    widened,
)
from gpulab.course.judging.measures import MEASURES
from gpulab.errors import ArgumentError
from gpulab.files import read_text
from gpulab.runtime.device import device
from gpulab.wgsl.declarations import entry_points
from gpulab.wgsl.features import OPTIONAL_FEATURES, spell_features
from gpulab.wgsl.interface import Interface, reflect

Sizes = Mapping[str, float | range | str]
# A formula for the grid, or one for each entry point.
GridFormula = str | Mapping[str, str] | None

MAX_LAUNCHES = 1000
# The uniform field that counts the rounds.
ROUND = "round"


@dataclass(eq=False, repr=False)
class Problem:
    """The definition of an exercise. `Exercise` explains each field."""

    name: str
    shader: str | Path
    _: KW_ONLY
    inputs: Mapping[str, str | Callable[..., Any]]
    reference: Callable[..., Any]
    sizes: Sequence[Sizes]
    threads: GridFormula = None
    workgroups: GridFormula = None
    budget: Mapping[str, str | float | Callable[..., float]] = field(default_factory=dict)
    rtol: float = TOLERANCE
    atol: float = TOLERANCE
    repair: bool = False
    lesson: str | None = None
    points: float = 1
    more_sizes: Sequence[Sizes] = ()
    scratch: Mapping[str, str] = field(default_factory=dict)
    rounds: str | int | None = None
    validator: Callable[..., Any] | None = None  # Given as validate=, which also names a method.
    needs: Sequence[str] = ()
    in_hex: Sequence[str] = ()

    def __post_init__(self) -> None:
        self._check_arguments()
        text = read_text(self.shader) if isinstance(self.shader, Path) else self.shader
        parts = markup.split(text)
        self.title = parts.title or self.name
        self.task, self.hints = parts.task, parts.hints
        self.starter, self.solution = parts.starter, parts.solution
        # Students' notebooks may still hold the starters of earlier releases.
        self.earlier_starters: list[str] = []
        # General measures that are this exercise's own lesson, and so are always shown.
        self.featured: list[str] = []

    @cached_property
    def entry_points(self) -> list[str]:
        """The starter's entry points, in the order in which they are written and launched."""
        return entry_points(self.starter) or ["main"]

    @cached_property
    def interface(self) -> Interface:
        """The buffers and the uniforms that the starter declares."""
        return reflect(self.starter, self.entry_points[0], {})

    @cached_property
    def buffers(self) -> dict[str, np.dtype]:
        """Each buffer's name and type, in binding order."""
        return {buffer.name: buffer.dtypes[0] for buffer in self.interface.buffers}

    @cached_property
    def outputs(self) -> list[str]:
        """The buffers whose contents are judged."""
        return [b.name for b in self.interface.buffers if b.writable and b.name not in self.scratch]

    @cached_property
    def numbers(self) -> set[str]:
        """The names of the sizes and the single numbers, which fill the uniform's fields."""
        counter = [] if self.rounds is None else [ROUND]
        return {*self.sizes[0], *self.inputs, *counter} - self.buffers.keys()

    @property
    def missing_features(self) -> list[str]:
        """Those that it `needs` and the current device lacks, so that it can only be simulated."""
        return [feature for feature in self.needs if feature not in device().features]

    @property
    def needs_note(self) -> str:
        """What the task says of the features that it `needs`, or ""."""
        if not self.needs:
            return ""
        return (
            f"This exercise needs {spell_features(self.needs)}, which not every GPU has. On one "
            "without, your answer is judged all the same and can pass, but cannot be launched."
        )

    def validate(self) -> None:
        """Raise if the definition is faulty, so that its author hears of it and no student does."""
        read = {buffer.name for buffer in self.interface.buffers if not buffer.writable}
        if unknown := self.scratch.keys() - (self.buffers.keys() - read):
            raise ArgumentError(
                f"{self.name}: scratch= names {min(unknown)}, which is not a read_write buffer."
            )
        if missing := (read | self.interface.field_names) - self.inputs.keys() - self.numbers:
            raise ArgumentError(
                f"{self.name}: the shader reads {min(missing)}, which inputs= lacks."
            )
        if unknown := {name for name in self.in_hex if self.buffers.get(name) != "u4"}:
            raise ArgumentError(
                f"{self.name}: in_hex= names {min(unknown)}, which is not a buffer of u32."
            )
        self._check_grids()
        for case in self.cases():
            self.limits(case.known)
            self.round_count(case.uniforms)
            grids = (self.grid_formula(entry_point)[0] for entry_point in self.entry_points)
            for formula in (*grids, *self.scratch.values()):
                arithmetic.whole_numbers(str(formula), {ROUND: 0} | case.uniforms)
            if objection := self.objection(case, case.expected):
                raise ArgumentError(
                    f"{self.name}: at {arithmetic.spell(case.sizes)}, validate= refuses the "
                    f"reference's own result. {objection}"
                )

    def cases(self, seed: int | str = 0) -> list[Case]:
        """A test for each of the sizes, in the order of judging. Those with a budget are last."""
        rng = np.random.default_rng(list(f"{seed} {self.name}".encode()))
        (*first, largest), more = (
            sorted((self._case(sizes, rng) for sizes in listed), key=lambda case: case.elements)
            for listed in (self.sizes, self.more_sizes)
        )
        small = [*first, *(case for case in more if case.elements <= largest.elements)]
        large = [largest, *(case for case in more if case.elements > largest.elements)]
        cases = [*small, *(replace(case, has_budget=True) for case in large)]
        atol = {name: self._atol([case.expected[name] for case in cases]) for name in self.outputs}
        return [replace(case, rtol=self.rtol, atol=atol, in_hex=self.in_hex) for case in cases]

    def limits(self, sizes: Mapping[str, Any]) -> dict[str, float]:
        """The budget's limit on each measure. One that depends on the data needs `Case.known`."""
        limits, numbers = {}, {name: n for name, n in sizes.items() if name not in self.buffers}
        for measure, rule in self.budget.items():
            if callable(rule):
                limit = self._call(rule, sizes)
            else:
                limit = arithmetic.evaluate(str(rule), numbers)[0]
            limits[measure] = float(limit) if MEASURES[measure].is_share else math.floor(limit)
        return limits

    def grid_formula(self, entry_point: str | None = None) -> tuple[str, str]:
        """The exercise's own grid, or "", and whether it counts "threads" or "workgroups"."""
        entry_point = entry_point or self.entry_points[0]
        for unit, given in [("threads", self.threads), ("workgroups", self.workgroups)]:
            if formula := given.get(entry_point) if isinstance(given, Mapping) else given:
                return str(formula), unit
        return "", "workgroups"

    def round_count(self, numbers: Mapping[str, float]) -> int:
        """How many times the entry points are launched in turn."""
        if self.rounds is None:
            return 1
        counts = arithmetic.whole_numbers(str(self.rounds), numbers)
        if len(counts) != 1 or not 1 <= counts[0] * len(self.entry_points) <= MAX_LAUNCHES:
            raise ArgumentError(
                f"{self.name}: rounds={self.rounds!r} must be one count, which makes from 1 to "
                f"{MAX_LAUNCHES:,} launches, but it gives {counts}."
            )
        return counts[0]

    def objection(self, case: Case, results: Mapping[str, np.ndarray]) -> str | None:
        """What the exercise's `validate` function has against these outputs, if anything."""
        if self.validator is None:
            return None
        known = case.known
        known |= {f"{name}_before": known[name] for name in self.outputs if name in known}
        known |= {name: widened(results[name]) for name in self.outputs}
        arguments = arguments_for(self.name, self.validator, known)
        try:
            with np.errstate(all="ignore"):
                outcome = self.validator(**arguments)
            if isinstance(outcome, str):
                return outcome or None
            if outcome is None or np.all(outcome):
                return None
        except AssertionError as error:
            if str(error):
                return str(error).strip()
        except Exception as error:  # A wrong result can hold anything, such as a wild index.
            return f"The exercise's test of the result stopped at {type(error).__name__}: {error}"
        return "The result is not one that the task allows."

    def _check_arguments(self) -> None:
        if not re.fullmatch(r"[a-z][a-z0-9_]*", self.name) or keyword.iskeyword(self.name):
            raise ArgumentError(
                f"{self.name!r} cannot name an exercise, since it will name a Python variable too. "
                "Use lower-case letters, digits and _."
            )
        if not (isinstance(self.points, int | float) and 0 <= self.points < math.inf):
            raise ArgumentError(f"{self.name}: points={self.points!r} is not a number, 0 or more.")
        if not self.sizes:
            raise ArgumentError(f"{self.name} has no sizes: give some, as in [dict(n=5)].")
        if any(sizes.keys() != self.sizes[0].keys() for sizes in (*self.sizes, *self.more_sizes)):
            raise ArgumentError(f"{self.name}: every dict of sizes must have the same names.")
        grids = self.threads, self.workgroups
        if all(grids) and not all(isinstance(grid, Mapping) for grid in grids):
            raise ArgumentError(f"{self.name} has both threads= and workgroups=. Give one.")
        if unknown := self.budget.keys() - MEASURES.keys():
            raise ArgumentError(
                f"{self.name}: a budget cannot limit {min(unknown)}, only {', '.join(MEASURES)}."
            )
        if not isinstance(self.needs, list | tuple) or any(
            feature not in list(OPTIONAL_FEATURES) for feature in self.needs
        ):
            raise ArgumentError(
                f"{self.name}: needs={self.needs!r} is not a list of features. It may hold "
                f"{' and '.join(map(repr, OPTIONAL_FEATURES))}."
            )
        if self.rounds is not None and ROUND in {*self.sizes[0], *self.inputs}:
            raise ArgumentError(f"{self.name}: `{ROUND}` counts the rounds. Rename yours.")

    def _check_grids(self) -> None:
        grids = self.threads, self.workgroups
        named = [name for grid in grids if isinstance(grid, Mapping) for name in grid]
        for name in named:
            if name not in self.entry_points or named.count(name) > 1:
                raise ArgumentError(
                    f"{self.name}: threads= and workgroups= may name each of the entry points "
                    f"({', '.join(self.entry_points)}) once. Check {name}."
                )

    def _atol(self, outputs: list[np.ndarray]) -> float:
        """The default follows the scale of the output. A tolerance that was chosen is kept."""
        if self.atol != TOLERANCE:
            return self.atol
        return tolerance_for(outputs[0].dtype, self.atol) * typical_size(outputs)

    def _case(self, written: Sizes, rng: np.random.Generator) -> Case:
        sizes = self._drawn(written, rng)
        known: dict[str, Any] = dict(sizes)
        uniforms, inputs = dict(sizes), {}
        for name, recipe in self.inputs.items():
            if isinstance(recipe, str):
                values = normal(rng, *arithmetic.whole_numbers(recipe, uniforms))
            else:
                values = self._call(recipe, known | {"rng": rng})
            if name in self.buffers:
                inputs[name] = np.atleast_1d(values).astype(self.buffers[name])
                known[name] = widened(inputs[name])
            elif np.size(values) == 1:
                known[name] = uniforms[name] = np.asarray(values).item()
            else:
                raise ArgumentError(f"{self.name}: the shader has no buffer called {name}.")
        return Case(sizes, uniforms, inputs, self._expected(known))

    def _drawn(self, written: Sizes, rng: np.random.Generator) -> dict[str, float]:
        """Sizes as numbers: one from each range, and a formula's value on the sizes before it."""
        sizes: dict[str, float] = {}
        for name, size in written.items():
            if isinstance(size, range) and size:
                sizes[name] = size[rng.integers(len(size))]
            elif isinstance(size, str) and len(parts := arithmetic.whole_numbers(size, sizes)) == 1:
                sizes[name] = parts[0]
            elif isinstance(size, range | str):
                raise ArgumentError(f"{self.name}: the size {name}={size!r} gives no one number.")
            else:
                sizes[name] = size
        return sizes

    def _expected(self, known: dict[str, Any]) -> dict[str, np.ndarray]:
        results, outputs = self._call(self.reference, known), self.outputs
        if not isinstance(results, dict):
            results = dict.fromkeys(outputs[:1], results)
        if not results or results.keys() != set(outputs):
            raise ArgumentError(
                f"{self.name}: the reference must give an array for each read_write buffer that is "
                f"not scratch ({', '.join(outputs) or 'there is none'}), in a dict if there are "
                "several."
            )
        if any(np.isnan(result).any() for result in results.values()):
            raise ArgumentError(f"{self.name}: the reference gives NaN, which nothing can match.")
        return {name: np.atleast_1d(results[name]).astype(self.buffers[name]) for name in outputs}

    def _call(self, function: Callable[..., Any], known: Mapping[str, Any]) -> Any:
        return function(**arguments_for(self.name, function, known))
