"""Judging an answer in the simulator: values, then safety, then the budget."""

import contextlib
import math
from dataclasses import asdict

import numpy as np

from gpulab.checker import Budget, check
from gpulab.course.judging.answer import Answer
from gpulab.course.judging.arithmetic import spell
from gpulab.course.judging.problem import Case, Problem
from gpulab.course.judging.verdict import Cost, Mismatch, Trial, Verdict
from gpulab.errors import (
    ArgumentError,
    ArgumentTypeError,
    DeviceError,
    FeatureError,
    LimitError,
    ShaderError,
)
from gpulab.runtime.array import Array
from gpulab.runtime.device import device
from gpulab.runtime.transfer import download_all, upload

MAX_THREADS = 2**18
# The size of a warp comes last, so that the budget is measured there.
SUBGROUP_SIZES = (8, 64, 32)
# A second or two for each case: far more than any sensible answer needs.
_PATIENCE = Budget(steps=1_000_000, loop_steps=400_000, loop_turns=20_000)


def examine(problem: Problem, source: str, seed: int | str = 0) -> Verdict:
    """Judge `source`, even if it is the untouched starter."""
    cases = problem.cases(seed)
    limits = problem.limits(cases[-1].sizes)
    try:
        answer = Answer(problem, source)
        answer.validate()
        trials, mismatch = _try_cases(problem, answer, cases)
    except (FeatureError, DeviceError) as error:
        return Verdict(problem.name, "cannot judge here", error=str(error))
    except (ShaderError, ArgumentError, ArgumentTypeError) as error:
        return Verdict(problem.name, "failed", values=False, error=str(error))
    except RecursionError:
        reason = "The answer's declarations are nested too deeply to be read."
        return Verdict(problem.name, "failed", values=False, error=reason)

    unsafe = next((trial for trial in trials if trial.report.findings), None)
    finished = not mismatch and not _ran_away(trials[-1])
    costs = _costs(trials[-1], limits) if finished else []
    within = all(cost.ok for cost in costs)
    return Verdict(
        problem.name,
        "passed" if finished and not unsafe and within else "failed",
        values=finished,
        safety=False if unsafe else finished or None,
        budget=within if costs else None,
        mismatch=mismatch,
        unsafe=unsafe,
        costs=costs,
        trials=trials,
    )


def differs_on_device(problem: Problem, answer: Answer, seed: int | str = 0) -> Case | None:
    """Run an answer on the real adapter, and return the first case that it gets wrong there.

    Only for an answer that has passed: a real adapter can hang on an endless loop.
    """
    for case in problem.cases(seed):
        arrays = _upload(case)
        answer(**arrays, **case.uniforms)
        if _first_wrong(problem, case, arrays):
            return case
    return None


def _try_cases(
    problem: Problem, answer: Answer, cases: list[Case]
) -> tuple[list[Trial], Mismatch | None]:
    """Go from the smallest case up, and stop at the first that is wrong."""
    trials = []
    for case in cases:
        for subgroup_size in SUBGROUP_SIZES if answer.uses_subgroups else [None]:
            trial, arrays = _simulate(answer, case, subgroup_size, trace=False)
            trials.append(trial)
            if _ran_away(trial):
                return trials, None
            if wrong := _first_wrong(problem, case, arrays):
                return trials, _explain(answer, trial, *wrong)
    return trials, None


def _simulate(
    answer: Answer, case: Case, subgroup_size: int | None, trace: bool
) -> tuple[Trial, dict[str, Array]]:
    threads = math.prod(answer.grid(case.sizes)) * math.prod(answer.workgroup_size)
    if threads > MAX_THREADS:
        raise LimitError(
            f"At {spell(case.sizes)}, the grid has {threads:,} threads, and the limit for an "
            f"answer is {MAX_THREADS:,}. `// @workgroups` counts workgroups, not threads."
        )
    arrays = _upload(case)
    for buffer in answer.compile().buffers:
        if buffer.writable and buffer.name not in case.inputs and arrays[buffer.name].dtype == "f4":
            # The checker fills a fresh array with NaN too, and also reports any read of it.
            arrays[buffer.name] = arrays[buffer.name].new()

    def launch() -> None:
        answer(**arrays, **case.uniforms)

    try:
        report = check(launch, subgroup_size or 32, budget=_PATIENCE, trace=trace)
    except LimitError as error:
        raise LimitError(
            f"At {spell(case.sizes)}, the answer does far more work than the task needs, and the "
            "simulator gave up. Look for a loop or a grid that is much too long."
        ) from error
    return Trial(case, report, subgroup_size), arrays


def _upload(case: Case) -> dict[str, Array]:
    """The inputs, and outputs that hold what no right answer would leave there."""
    outputs = {
        name: np.full_like(want, np.nan if want.dtype.kind == "f" else np.iinfo(want.dtype).max)
        for name, want in case.expected.items()
    }
    return {name: upload(x, device()) for name, x in (outputs | case.inputs).items()}


def _first_wrong(
    problem: Problem, case: Case, arrays: dict[str, Array]
) -> tuple[str, np.ndarray, np.ndarray] | None:
    """The first buffer with a wrong element: its name, its values and a mask of the wrong ones."""
    for name, got in zip(arrays, download_all(list(arrays.values())), strict=True):
        want = (case.inputs | case.expected)[name]
        exact = want.dtype.kind != "f" or name not in case.expected
        with np.errstate(all="ignore"):
            right = got == want if exact else np.isclose(got, want, problem.rtol, problem.atol)
        if not right.all():
            return name, got, ~right
    return None


def _explain(
    answer: Answer, trial: Trial, name: str, got: np.ndarray, wrong: np.ndarray
) -> Mismatch:
    """Run the failing case again, to see which elements were written, and by whom."""
    case, writer = trial.case, None
    unwritten, first = np.zeros(got.size, bool), int(wrong.argmax())
    with contextlib.suppress(LimitError):  # A case that is too large to trace goes without.
        (launch,) = _simulate(answer, case, trial.subgroup_size, trace=True)[0].report.launches
        unwritten[:] = True
        for store in (a for a in launch.accesses if a.is_store and a.variable == name):
            elements = store.element[:, None] + np.arange(store.width)
            unwritten[elements[elements < got.size]] = False
            for lane in np.flatnonzero((elements == first).any(axis=1))[-1:]:
                thread = launch.grid.invocation(store.group[lane], store.local[lane])
                writer = f"{thread} on line {store.origin.shown_line}"
    expected = (case.inputs | case.expected)[name]
    return Mismatch(trial, name, expected, got, wrong, unwritten.reshape(got.shape) & wrong, writer)


def _ran_away(trial: Trial) -> bool:
    return any(finding.kind == "runaway-loop" for finding in trial.report.findings)


def _costs(trial: Trial, limits: dict[str, int]) -> list[Cost]:
    grid = trial.report.launches[0].grid
    used = asdict(trial.report.counts) | {"threads": grid.groups * grid.group_size}
    return [Cost(measure, used[measure], limit) for measure, limit in limits.items()]
