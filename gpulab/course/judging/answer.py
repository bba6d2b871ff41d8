"""A student's text, made into a kernel that knows its own grid."""

import copy
import math
import re
from collections.abc import Mapping
from typing import Any

from gpulab.course.judging.arithmetic import spell, whole_numbers
from gpulab.course.judging.problem import Problem
from gpulab.drivers.budgets import BASE_LIMITS
from gpulab.errors import ArgumentError, ArgumentTypeError, LimitError, ShaderError
from gpulab.rounding import ceil_div
from gpulab.runtime.arguments import array_of
from gpulab.runtime.kernel import Kernel
from gpulab.runtime.pipeline import Program
from gpulab.wgsl import usage
from gpulab.wgsl.advice.habits import instead_of_hash
from gpulab.wgsl.declarations import strip_comments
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
    text = re.sub(r"(?m)^([^\S\n]*)#", r"\1. #", text)  # Any `#` left is in a /* comment */.
    return below(lines_above(source), text)


def is_untouched(problem: Problem, source: str) -> bool:
    """Whether `source` is empty, or is the starter but for its spacing and its remarks."""

    def essence(text: str) -> str:
        instructions = re.findall(r"//\s*@(?:workgroups|print)\b.*", text)
        return "".join((strip_comments(text) + "".join(instructions)).split())

    text = source.replace("\r", "\n").removeprefix("\ufeff")
    return len(text) <= MAX_CHARACTERS and essence(text) in ("", essence(problem.starter))


class _AnswerText(str):
    """An answer's WGSL, with the `kernel` that a CustomOp made from it should launch."""

    kernel: "Answer"


class Answer(Kernel):
    """The kernel for an exercise. Called without a grid, it works one out from the sizes.

    `is_solution` is true of the course's own answer, when it stands in for a student's.
    """

    def __init__(self, problem: Problem, source: str, *, is_solution: bool = False) -> None:
        super().__init__(plain(source))
        self.name, self.is_solution, self._problem = problem.name, is_solution, problem
        self._grid_lines = [formula.strip() for formula in _GRID_LINE.findall(self.source)]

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

    def validate(self) -> None:
        """Raise unless it compiles, fits every WebGPU device, and keeps the exercise's buffers."""
        program = self.compile()
        _check_base_limits(program.interface)
        _check_bindings(self._problem, program)
        # The compiler skips comments, but this one is read, so its stray characters get named too.
        lines = self.source.split("\n")
        grid_lines = (line if _GRID_LINE.match(line) else "" for line in lines)
        check_characters("\n".join(grid_lines), self._source)

    def grid(self, sizes: Mapping[str, float]) -> tuple[int, ...]:
        """The workgroups to launch: as its `// @workgroups` line says, or as the exercise does."""
        problem = self._problem
        if len(self._grid_lines) > 1:
            raise ArgumentError("There are several `// @workgroups` lines. Keep one.")
        if self._grid_lines or problem.workgroups:
            formula = self._grid_lines[0] if self._grid_lines else str(problem.workgroups)
            grid = whole_numbers(formula, sizes)
            if not 1 <= len(grid) <= 3 or 0 in grid:
                raise ArgumentError(
                    f"`// @workgroups {formula}` gives {grid} at {spell(sizes)}, but a grid is "
                    "one to three counts, each 1 or more. ceil(a / b) rounds up."
                )
            return grid
        if not problem.threads:
            raise ArgumentError(
                "Here you choose the grid. Add a line such as `// @workgroups ceil(n / 64)`, with "
                f"one to three counts worked out from {', '.join(sizes)}."
            )
        threads = whole_numbers(problem.threads, sizes)
        return tuple(
            ceil_div(n, side) for n, side in zip(threads, self.workgroup_size, strict=False)
        )

    def __call__(
        self, /, *tensors: Any, threads: Any = None, workgroups: Any = None, **named: Any
    ) -> Any:
        """Launch. Tensors go in and come out in the starter's order, whatever the bindings."""
        problem = self._problem
        given = dict(zip(problem.buffers, tensors, strict=False))
        if len(given) < len(tensors) or given.keys() & named.keys():
            raise ArgumentTypeError(
                f"{self.name} takes each of {', '.join(problem.buffers)} once, and sizes by name."
            )
        if threads is None and workgroups is None:
            if missing := [size for size in problem.sizes[0] if size not in named]:
                raise ArgumentTypeError(f"{self.name} needs {'=, '.join(missing)}= for its grid.")
            workgroups = self.grid({size: named[size] for size in problem.sizes[0]})
        unwanted = problem.numbers - self.compile().interface.field_names
        named = {key: value for key, value in named.items() if key not in unwanted}
        bound, buffers = given | named, problem.interface.buffers
        inputs = (array_of(bound.get(each.name)) for each in buffers if not each.writable)
        versions = [(x.storage, x.storage.version) for x in inputs if x is not None]
        super().__call__(threads=threads, workgroups=workgroups, **bound)
        outputs = tuple(bound[each.name] for each in buffers if each.writable)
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
