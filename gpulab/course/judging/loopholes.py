"""Results that take no work, which an exercise must not accept."""

import itertools

import numpy as np

from gpulab.course.judging.case import Case
from gpulab.course.judging.problem import Problem


def effortless_result(problem: Problem) -> str | None:
    """Zeros or copies of inputs that are right in every case, in words, if there are any."""
    cases = problem.cases()
    sources = [None, *cases[0].inputs]
    choices = [
        [source for source in sources if _could_be(problem, cases, output, source)]
        for output in problem.outputs
    ]
    for choice in itertools.product(*choices):
        filling = dict(zip(problem.outputs, choice, strict=True))
        results = ({name: _filled(c, name, filling[name]) for name in filling} for c in cases)
        if not any(map(problem.objection, cases, results)):
            return " and ".join(_spell(output, source) for output, source in filling.items())
    return None


def _could_be(problem: Problem, cases: list[Case], output: str, source: str | None) -> bool:
    """A `validate` function judges all the outputs together, so it rules out no single one."""
    if source and any(case.inputs[source].size < case.expected[output].size for case in cases):
        return False
    if problem.validator:
        return True
    return not any(case.wrong(output, _filled(case, output, source)).any() for case in cases)


def _filled(case: Case, output: str, source: str | None) -> np.ndarray:
    want = case.expected[output]
    values = np.zeros(want.shape) if source is None else np.resize(case.inputs[source], want.shape)
    with np.errstate(all="ignore"):
        return values.astype(want.dtype)


def _spell(output: str, source: str | None) -> str:
    if source is None:
        return f"zeros in `{output}`"
    return (
        f"`{output}` left as it is" if source == output else f"a copy of `{source}` in `{output}`"
    )
