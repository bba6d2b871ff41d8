"""A student's text, made into a kernel that knows its own grid."""

import copy
import math
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from gpulab.checker.undefined import ALLOW_NAN
from gpulab.course.judging.arithmetic import spell, whole_numbers
from gpulab.course.judging.problem import ROUND, Problem
from gpulab.drivers.budgets import BASE_LIMITS
from gpulab.errors import ArgumentError, ArgumentTypeError, LimitError, ShaderError
from gpulab.rounding import ceil_div
from gpulab.runtime.arguments import array_of
from gpulab.runtime.array import Array
from gpulab.runtime.device import device
from gpulab.runtime.kernel import Kernel
from gpulab.runtime.pipeline import Program
from gpulab.wgsl import usage
from gpulab.wgsl.advice.habits import instead_of_hash
from gpulab.wgsl.builtins import ATOMICS
from gpulab.wgsl.declarations import entry_points, strip_comments
from gpulab.wgsl.diagnostics import check_characters
from gpulab.wgsl.interface import Interface
from gpulab.wgsl.scalars import WGSL_NAMES
from gpulab.wgsl.template import below, error_at, lines_above, written_lines

MAX_CHARACTERS = 50_000

_GRID_LINE = re.compile(r"^[^\S\n]*//[^\S\n]*@workgroups\b:?(.*)", re.MULTILINE | re.IGNORECASE)


def plain(source: str) -> str:
    """The same WGSL, line for line, with nothing left in it that a template would act on."""
    if len(source) > MAX_CHARACTERS:
        raise LimitError(
            f"The answer has {len(source):,} characters, and the limit is {MAX_CHARACTERS:,}."
        )
    text = re.sub(r"\r\n?", "\n", source.removeprefix("\ufeff"))
    text = re.sub(r"[\0\ud800-\udfff]", "\ufffd", text)
    for number, line in enumerate(strip_comments(text).split("\n")):
        if "#" in line:
            origin = written_lines(below(lines_above(source), text))[number]
            problem = "An answer is plain WGSL, which has no `#`. A comment starts with `//`."
            raise error_at(origin, f"{problem} {instead_of_hash(line[line.index('#') :])}")
    text = re.sub(r"\{(?=[{%#])", "{ ", text)
    text = text.replace(ALLOW_NAN, "@ " + ALLOW_NAN[1:])  # An answer cannot waive a finding.
    text = re.sub(r"(?m)^([^\S\n]*)#", r"\1. #", text)  # Any `#` left is in a /* comment */.
    return below(lines_above(source), text)


def is_untouched(problem: Problem, source: str) -> bool:
    """Whether `source` is empty, or is the starter but for its spacing and its remarks."""

    def essence(text: str) -> str:
        instructions = re.findall(r"//\s*@(?:workgroups|print)\b.*", text)
        return "".join((strip_comments(text) + "".join(instructions)).split())

    text = source.replace("\r", "\n").removeprefix("\ufeff")
    starters = ("", problem.starter, *problem.earlier_starters)
    return len(text) <= MAX_CHARACTERS and essence(text) in map(essence, starters)


class _AnswerText(str):
    """An answer's WGSL, with the `kernel` that a CustomOp made from it should launch."""

    kernel: "Answer"


class Answer(Kernel):
    """The kernel for an exercise. Called without a grid, it works one out from the sizes.

    `is_solution` is true of the course's own answer, when it stands in for a student's.
    """

    def __init__(self, problem: Problem, source: str, *, is_solution: bool = False) -> None:
        first, *later = problem.entry_points
        super().__init__(plain(source), first if later else None)
        self.name, self.is_solution, self._problem = problem.name, is_solution, problem
        self._grid_lines = grid_lines(self.source, problem.entry_points)

    @property
    def source(self) -> str:
        """Its WGSL. As a CustomOp's `source`, it keeps the answer's own bindings and grid."""
        text = _AnswerText(super().source)
        text.kernel = self
        return text

    def as_stand_in(self) -> "Answer":
        """Keep the source off the page, where it would give the exercise away. Returns itself."""
        notice = f"// The course's solution stands in for your {self.name}, so it is not shown."
        self._source = self._source.hidden(notice)
        return self

    @property
    def uses_subgroups(self) -> bool:
        """Whether its results could depend on the size of a subgroup."""
        return usage.uses_subgroups(self.source)

    @property
    def uses_atomics(self) -> bool:
        """Whether its results could depend on the order of atomics."""
        return bool(usage.builtins_used(self.source) & ATOMICS)

    def validate(self) -> None:
        """Raise unless it compiles, fits every WebGPU device, and keeps the exercise's buffers."""
        if self.entry_point:
            _check_entry_points(self._problem, self.source)
        for program in (stage.compile() for stage in self._stages()):
            _check_base_limits(program.interface)
            _check_bindings(self._problem, program)
        # The compiler skips comments, but this one is read, so its stray characters get named too.
        lines = self.source.split("\n")
        read = (line if _GRID_LINE.match(line) else "" for line in lines)
        check_characters("\n".join(read), self._source)

    def grid(self, sizes: Mapping[str, float]) -> tuple[int, ...]:
        """The workgroups to launch: as its `// @workgroups` line says, or as the exercise does."""
        lines = self._grid_lines.get(self.entry_point or self._problem.entry_points[0], [])
        place = f" above `{self.entry_point}`" if self.entry_point else ""
        if len(lines) > 1:
            raise ArgumentError(f"There are several `// @workgroups` lines{place}. Keep one.")
        formula, unit = self._problem.grid_formula(self.entry_point)
        if lines:
            formula, unit = lines[0], "workgroups"
        elif not formula:
            raise ArgumentError(
                f"Here you choose the grid. Add a line such as `// @workgroups ceil(n / 64)`{place}"
                f", with one to three counts worked out from {', '.join(self._problem.sizes[0])}."
            )
        grid = whole_numbers(formula, sizes)
        if unit == "threads":
            sides = zip(grid, self.workgroup_size, strict=False)
            return tuple(ceil_div(threads, side) for threads, side in sides)
        if not 1 <= len(grid) <= 3 or 0 in grid:
            raise ArgumentError(
                f"`// @workgroups {formula}` gives {grid} at {spell(sizes)}, but a grid is "
                "one to three counts, each 1 or more. ceil(a / b) rounds up."
            )
        return grid

    def launches(self, numbers: Mapping[str, Any]) -> Iterator["Turn"]:
        """What one call launches, given its sizes and single numbers."""
        problem = self._problem
        for count in range(problem.round_count(numbers)):
            counter = {} if problem.rounds is None else {ROUND: count}
            for stage in self._stages():
                yield Turn(stage, stage.grid({**numbers, **counter}), counter)

    def __call__(
        self, /, *tensors: Any, threads: Any = None, workgroups: Any = None, **named: Any
    ) -> Any:
        """Launch. Tensors go in and come out in the starter's order, whatever the bindings.

        Scratch buffers take no place in that order. One that is not given by name is made here.
        """
        problem = self._problem
        order = [name for name in problem.buffers if name not in problem.scratch]
        given = dict(zip(order, tensors, strict=False))
        if len(given) < len(tensors) or given.keys() & named.keys():
            raise ArgumentTypeError(
                f"{self.name} takes each of {', '.join(order)} once, and sizes by name."
            )
        bound = given | named
        inputs = (array_of(bound.get(name)) for name in order if name not in problem.outputs)
        versions = [(x.storage, x.storage.version) for x in inputs if x is not None]
        if threads is None and workgroups is None:
            self._launch_all(bound)
        elif self.entry_point or problem.rounds is not None:
            raise ArgumentTypeError(
                f"{self.name} makes several launches, and works out each grid itself. Leave out "
                "threads= and workgroups=."
            )
        else:
            self._launch(self._with_scratch(bound), threads=threads, workgroups=workgroups)
        outputs = tuple(bound[name] for name in problem.outputs)
        # An answer may declare an input read_write, but passes only if it leaves it as it was.
        # Autograd would take the declaration for a change, and refuse to go back through it.
        written = [x.storage for x in map(array_of, outputs) if x is not None]
        for storage, version in versions:
            if storage not in written:
                storage.version = version
        return outputs[0] if len(outputs) == 1 else outputs

    def for_op(self, name: str, sizes: Mapping[str, Any]) -> tuple["Answer", Any]:
        """A copy under a CustomOp's name, and its grid if `sizes` are enough to work that out."""
        renamed, needed = copy.copy(self), self._problem.sizes[0].keys()
        renamed.name = name
        return renamed, self.grid({n: sizes[n] for n in needed}) if needed <= sizes.keys() else None

    def _stages(self) -> list["Answer"]:
        """Itself, or a copy for each of several entry points."""
        if not self.entry_point:
            return [self]
        stages = [copy.copy(self) for _ in self._problem.entry_points]
        for stage, entry_point in zip(stages, self._problem.entry_points, strict=True):
            stage.entry_point = stage.name = entry_point
        return stages

    def _launch_all(self, bound: dict[str, Any]) -> None:
        if missing := [size for size in self._problem.sizes[0] if size not in bound]:
            raise ArgumentTypeError(f"{self.name} needs {'=, '.join(missing)}= for its grid.")
        # A faulty grid must be refused before the first launch changes anything.
        launches = list(self.launches(self._numbers(bound)))
        bound = self._with_scratch(bound)
        for stage, grid, counter in launches:
            stage._launch(bound | counter, workgroups=grid)

    def _launch(self, bound: dict[str, Any], **grid: Any) -> None:
        unwanted = self._problem.numbers - self.compile().interface.field_names
        wanted = {key: value for key, value in bound.items() if key not in unwanted}
        super().__call__(**wanted, **grid)

    def _numbers(self, bound: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in bound.items() if name in self._problem.numbers}

    def _with_scratch(self, bound: dict[str, Any]) -> dict[str, Any]:
        problem = self._problem
        made = {
            name: Array.empty(
                whole_numbers(str(shape), self._numbers(bound)), problem.buffers[name], device()
            )
            for name, shape in problem.scratch.items()
            if name not in bound
        }
        return bound | made


class Turn(NamedTuple):
    """One entry point on its grid. `counter` fills the uniform field `round`, if there is one."""

    kernel: Answer
    grid: tuple[int, ...]
    counter: dict[str, int]


def grid_lines(source: str, names: list[str]) -> dict[str, list[str]]:
    """The `// @workgroups` formulas of each entry point. Among several, one is for the next."""
    formulas: dict[str, list[str]] = {}
    for line in _GRID_LINE.finditer(source):
        below = re.findall(r"\bfn\s+(\w+)", strip_comments(source[line.end() :]))
        owners = [name for name in below if name in names] if len(names) > 1 else names
        if not owners:
            raise ArgumentError(
                f"Put each `// @workgroups` line above its entry point: {', '.join(names)}."
            )
        formulas.setdefault(owners[0], []).append(line[1].strip())
    return formulas


def _check_entry_points(problem: Problem, source: str) -> None:
    if set(declared := entry_points(source)) != set(problem.entry_points):
        raise ShaderError(
            f"The exercise launches {', '.join(problem.entry_points)}, in that order, but this has "
            f"{', '.join(declared) or 'no entry point'}. Keep the starter's, and their names."
        )


def _check_base_limits(interface: Interface) -> None:
    """A verdict must not depend on how generous the student's own device is."""
    size = interface.workgroup_size
    for what, needed, limit in [
        ("threads in a workgroup", math.prod(size), "max-compute-invocations-per-workgroup"),
        ("threads along z", size[2], "max-compute-workgroup-size-z"),
        (
            "bytes of workgroup memory",
            interface.workgroup_bytes,
            "max-compute-workgroup-storage-size",
        ),
    ]:
        if needed > BASE_LIMITS[limit]:
            raise LimitError(
                f"This kernel needs {needed:,} {what}. An answer has to run on every WebGPU "
                f"device, and some allow only {BASE_LIMITS[limit]:,}."
            )


def _check_bindings(problem: Problem, program: Program) -> None:
    declared = {buffer.name: buffer.dtypes for buffer in program.interface.buffers}
    if declared.keys() != problem.buffers.keys():
        raise ShaderError(
            f"The exercise supplies the buffers {', '.join(problem.buffers)}, but this "
            f"declares {', '.join(declared) or 'none'}. Keep the starter's, and their names."
        )
    for name, dtype in problem.buffers.items():
        if dtype not in declared[name]:
            raise ShaderError(f"`{name}` holds {WGSL_NAMES[dtype]}. Keep the starter's type.")
    for packer in program.packers:
        if unknown := sorted(set(packer.fields) - problem.numbers):
            raise ShaderError(
                f"The exercise has no value for the uniform field `{unknown[0]}`. It supplies "
                f"{', '.join(sorted(problem.numbers))}. For a number of your own, use a `const`."
            )
