"""`Exercise`: a task, and the judge of answers to it."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from gpulab.course import display
from gpulab.course.judging.answer import Answer, is_untouched
from gpulab.course.judging.judge import examine
from gpulab.course.judging.problem import Problem
from gpulab.course.judging.verdict import Verdict
from gpulab.errors import ArgumentError, ArgumentTypeError


class Exercise(Problem):
    """A kernel to write. It has `.name`, `.title`, `.task`, `.hints`, `.starter` and `.solution`.

        Exercise(
            "scale", shader,
            inputs={"x": "n", "factor": ""},
            reference=lambda x, factor: factor * x,
            sizes=[dict(n=5), dict(n=300)],
            threads="n",
            budget={"global_loads": "n"},
        )

    shader
        WGSL, or the `Path` of a file. Its opening `///` lines are the title, the task and each
        `Hint:`. Between `#if solution`, `#else` and `#endif`, solution and starter differ.
    inputs
        For each buffer that is read, a shape such as "rows, cols", to fill with random numbers.
        "" is one number, for a uniform field. Or a function that returns the values, whose
        parameters name any of `rng`, the sizes and the inputs before it.
    reference
        Its parameters name any of the inputs and sizes. It returns what the `read_write` buffer
        should hold, or a dict of those by name.
    validate
        For a task with several right results, of which the reference gives one. Its parameters
        name any of the sizes, inputs and outputs. It asserts, or returns False or a message.
    sizes
        A dict for each test case. Sizes fill the uniform fields of the same name. A `range` gives
        a size that follows the seed, and a formula one that follows the sizes before it.
    more_sizes
        Further cases: tiny ones, to try after the others, and ones too large to keep whole.
    threads, workgroups
        The grid, as a formula on the sizes. With neither, an answer needs `// @workgroups`.
        Several entry points run in the starter's order, and a dict gives each a grid of its own.
    rounds
        How many times to run the entry points, while the uniform field `round` counts from 0.
    scratch
        The shape of each `read_write` buffer whose contents are the answer's own affair.
    budget
        A limit on any of the measures in judging/measures.py: a number, a formula, or a function
        of the inputs. It holds at the largest of `sizes`, and at any of `more_sizes` beyond that.
    rtol, atol
        How far a float may be from the reference, as in `numpy.isclose`. The default `atol` is
        multiplied by the typical size of the output. Both defaults are 20 times wider for float16.
    needs
        The optional features that an answer uses: "subgroup", "shader-f16" or both. The task says
        so. On a device without them an answer gets the same verdict, but cannot be launched.
    in_hex
        The `u32` buffers that hold packed bits, which a verdict shows in hexadecimal.
    repair
        Whether the starter is a broken or slow kernel, whose faults show from the first run.
    lesson
        The stem of the notebook that carries it.
    points
        What a pass is worth in `gpulab grade`.
    """

    offers_solution = True  # Whether its cell may show the solution, and time an answer beside it.

    @wraps(Problem.__init__)  # type: ignore[misc]
    def __init__(self, *arguments: Any, validate: Callable | None = None, **fields: Any) -> None:
        super().__init__(*arguments, **{"validator": validate, **fields})

    @property
    def cell(self) -> str:
        """The notebook cell that sets this exercise."""
        return f"%%exercise {self.name}\n{self.starter.rstrip()}"

    @property
    def task_cell(self) -> str:
        """The Markdown that goes above that cell, so that the task can be read before it is run."""
        lines = [f"**Exercise: {self.title}**", "", *self.task.split("\n")]
        if self.needs:
            lines += ["", f"*{self.needs_note}*"]
        return "\n".join(f"> {line}".rstrip() for line in lines)

    def judge(self, source: str, *, seed: int | str = 0) -> Verdict:
        """The verdict on an answer, which runs in the simulator only. No answer makes it raise."""
        if not isinstance(source, str):
            raise ArgumentTypeError(f"{self.name}.judge takes WGSL text, not {source!r}.")
        if is_untouched(self, source):
            return Verdict(self.name, "not solved yet")
        return examine(self, source, seed)

    def kernel(self, source: str | None = None) -> Answer:
        """An answer, or else the solution, as a kernel that works out its own grid."""
        if source is not None:
            return Answer(self, source)
        if self.solution is None:
            raise ArgumentError(f"{self.name} comes without a solution: pass it your answer.")
        return Answer(self, self.solution, is_solution=True)

    def __repr__(self) -> str:
        return f"Exercise({self.name}: {self.title})"

    def _repr_html_(self) -> str:
        return display.task_html(self)
