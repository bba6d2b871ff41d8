"""Judging an answer in the simulator: values, then safety, then the budget."""

import contextlib
import math
from dataclasses import dataclass, field, replace

import numpy as np

from gpulab.checker import Budget, check
from gpulab.checker.journal import AtomicOrder
from gpulab.course.judging.answer import Answer
from gpulab.course.judging.arithmetic import spell
from gpulab.course.judging.case import Case
from gpulab.course.judging.measures import MEASURES
from gpulab.course.judging.problem import Problem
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
from gpulab.wgsl.features import lending

MAX_THREADS = 2**18
# The subgroup sizes and orders of atomics that an answer must bear. The first has the budget.
CONDITIONS: tuple[tuple[int, AtomicOrder], ...] = ((32, "forward"), (8, "reverse"), (64, 1))
# A second or two for each case: far more than any sensible answer needs.
_PATIENCE = Budget(steps=2_000_000, loop_steps=400_000, loop_turns=20_000)
# Once an answer has met its budget, a long loop in a larger case is no sign of a fault.
_LARGER_PATIENCE = replace(_PATIENCE, loop_steps=1_000_000)
_LEAST_LOOP_STEPS = 100_000


def examine(problem: Problem, source: str, seed: int | str = 0) -> Verdict:
    """Judge `source`, even if it is the untouched starter."""
    cases = problem.cases(seed)
    try:
        with lending(problem.missing_features):
            answer = Answer(problem, source)
            answer.validate()
            examination = _Examination(problem, answer)
            for case in cases:
                if not examination.goes_on_after(case):
                    break
    except (FeatureError, DeviceError) as error:
        return Verdict(problem.name, "cannot judge here", error=str(error))
    except (ShaderError, ArgumentError, ArgumentTypeError) as error:
        return Verdict(problem.name, "failed", values=False, error=str(error))
    except RecursionError:
        reason = "The answer's declarations are nested too deeply to be read."
        return Verdict(problem.name, "failed", values=False, error=reason)
    return examination.verdict()


def differs_on_device(problem: Problem, answer: Answer, seed: int | str = 0) -> Case | None:
    """Run an answer on the real adapter, and return the first case that it gets wrong there.

    Only for an answer that has passed: a real adapter can hang on an endless loop.
    """
    for case in problem.cases(seed):
        arrays = upload_case(case)
        answer(**arrays, **case.uniforms)
        if first_wrong(problem, case, arrays):
            return case
    return None


@dataclass
class _Wrong:
    """A buffer with wrong values. A `validate` function gives an `objection` and marks none."""

    name: str
    got: np.ndarray
    mask: np.ndarray
    objection: str | None = None


@dataclass
class _Examination:
    """One answer on its way through the cases."""

    problem: Problem
    answer: Answer
    trials: list[Trial] = field(default_factory=list)
    mismatch: Mismatch | None = None
    unsafe: Trial | None = None
    measured: Trial | None = None
    costs: list[Cost] = field(default_factory=list)

    def goes_on_after(self, case: Case) -> bool:
        """Try one case, and say whether there is more to learn from another."""
        measures = (MEASURES[name] for name in self.problem.budget)
        needs_trace = self._is_quoted(case) and any(measure.needs_trace for measure in measures)
        for place, (subgroup_size, order) in enumerate(self._conditions()):
            trial, arrays = self._simulate(case, subgroup_size, order, needs_trace and not place)
            self.trials.append(trial)
            if trial.was_stopped and self._is_only_slow(trial):
                return False
            if trial.report.findings:
                self.unsafe = self.unsafe or trial
            if trial.was_stopped:
                return False
            if wrong := first_wrong(self.problem, case, arrays):
                self.mismatch = self._explain(trial, wrong)
                return False
            if case.has_budget and not place and not self._is_within_budget(trial):
                return False
        return not (case.has_budget and self.unsafe)

    def verdict(self) -> Verdict:
        """What the cases so far add up to."""
        within = all(cost.ok for cost in self.costs)
        last = self.trials[-1]
        right = not self.mismatch and (not last.was_stopped or last is self.measured)
        costs = self.costs if right else []
        return Verdict(
            self.problem.name,
            "passed" if right and not self.unsafe and within else "failed",
            values=right,
            safety=False if self.unsafe else right or None,
            budget=within if costs else None,
            mismatch=self.mismatch,
            unsafe=self.unsafe,
            costs=costs,
            trials=self.trials,
            measured=self.measured if costs else None,
        )

    def _conditions(self) -> list[tuple[int | None, AtomicOrder]]:
        """Those that could make a difference to this answer."""
        subgroups, atomics = self.answer.uses_subgroups, self.answer.uses_atomics
        conditions = (
            (size if subgroups else None, order if atomics else "forward")
            for size, order in CONDITIONS
        )
        return list(dict.fromkeys(conditions))

    def _costs(self, trial: Trial) -> list[Cost]:
        is_traced = self._is_quoted(trial.case)
        return [
            Cost.of(trial.report, measure, limit, measure in self.problem.featured)
            for measure, limit in self.problem.limits(trial.case.known).items()
            if is_traced or not MEASURES[measure].needs_trace
        ]

    def _is_quoted(self, case: Case) -> bool:
        """Whether it is the first case with a budget, the one that the task quotes."""
        return case.has_budget and self.measured is None

    def _is_within_budget(self, trial: Trial) -> bool:
        """Keep the costs of the case that the task quotes, or of a miss."""
        costs = self._costs(trial)
        within = all(cost.ok for cost in costs)
        if self.measured is None or not within:
            self.measured, self.costs = trial, costs
        return within

    def _is_only_slow(self, stopped: Trial) -> bool:
        """Whether a loop was stopped for being slow, rather than endless. If so, note the cost.

        A slow answer has finished all the small cases. Or it has finished the first, and showed
        there that it is serial: one thread in each workgroup stored all the results.
        """
        first = self.trials[0]
        if "span" not in self.problem.budget or first.case is stopped.case:
            return False
        results = max(want.size for want in first.case.expected.values())
        balance = first.report.launches[-1].balance
        is_serial = balance.storing_threads == balance.storing_groups < results
        if not (stopped.case.has_budget or is_serial):
            return False
        # A run that was cut short might still have reached the least allowed of a count.
        unknown = {name for name, each in MEASURES.items() if each.is_minimum and not each.is_share}
        costs = [cost for cost in self._costs(stopped) if not (cost.ok or cost.measure in unknown)]
        others = [finding for finding in stopped.report.findings if finding.kind != "runaway-loop"]
        if others or not costs:
            return False
        self.measured, self.costs = stopped, costs
        return True

    def _simulate(
        self, case: Case, subgroup_size: int | None, order: AtomicOrder, trace: bool
    ) -> tuple[Trial, dict[str, Array]]:
        answer = self.answer
        for kernel, grid, _ in answer.launches(case.uniforms):
            if (threads := math.prod(grid) * math.prod(kernel.workgroup_size)) > MAX_THREADS:
                raise LimitError(
                    f"At {spell(case.sizes)}, the grid has {threads:,} threads, and the limit for "
                    f"an answer is {MAX_THREADS:,}. `// @workgroups` counts workgroups, not "
                    "threads."
                )
        arrays = upload_case(case)
        for name in case.expected.keys() - case.inputs.keys():
            if arrays[name].dtype.kind == "f" and name in answer.compile().outputs:
                # The checker fills a fresh array with NaN too, and also reports any read of it.
                arrays[name] = arrays[name].new()

        def launch() -> None:
            answer(**arrays, **case.uniforms)

        patience = self._patience(case)
        try:
            report = check(
                launch, subgroup_size or 32, budget=patience, trace=trace, atomic_order=order
            )
        except LimitError as error:
            raise LimitError(
                f"At {spell(case.sizes)}, the answer does far more work than the task needs, and "
                "the simulator gave up. Look for a loop or a grid that is much too long."
            ) from error
        return Trial(case, report, subgroup_size, order), arrays

    def _patience(self, case: Case) -> Budget:
        """The checker limits each launch, so the launches of a case share out what one may take."""
        whole = _LARGER_PATIENCE if self.measured and self.measured.case is not case else _PATIENCE
        launches = self.problem.round_count(case.uniforms) * len(self.problem.entry_points)
        return replace(whole, loop_steps=max(whole.loop_steps // launches, _LEAST_LOOP_STEPS))

    def _explain(self, trial: Trial, wrong: _Wrong) -> Mismatch:
        """Run the failing case again, to see which elements were written, and by whom."""
        case, writer, got = trial.case, None, wrong.got
        unwritten, first = np.zeros(got.size, bool), int(wrong.mask.argmax())
        with contextlib.suppress(LimitError):  # A case that is too large to trace goes without.
            traced, _ = self._simulate(case, trial.subgroup_size, trial.atomic_order, trace=True)
            unwritten[:] = True
            for launch in traced.report.launches:
                for store in (
                    a for a in launch.accesses if a.is_store and a.variable == wrong.name
                ):
                    elements = store.element[:, None] + np.arange(store.width)
                    unwritten[elements[elements < got.size]] = False
                    for lane in np.flatnonzero((elements == first).any(axis=1))[-1:]:
                        thread = launch.grid.invocation(store.group[lane], store.local[lane])
                        writer = f"{thread} on line {store.origin.shown_line}"
        expected = (case.inputs | case.expected)[wrong.name]
        missing = unwritten.reshape(got.shape)
        if not wrong.objection or wrong.name in case.inputs:
            missing = missing & wrong.mask
        return Mismatch(
            trial, wrong.name, expected, got, wrong.mask, missing, writer, wrong.objection
        )


def upload_case(case: Case) -> dict[str, Array]:
    """The inputs, and outputs that hold what no right answer would leave there."""
    outputs = {
        name: np.full_like(want, np.nan if want.dtype.kind == "f" else np.iinfo(want.dtype).max)
        for name, want in case.expected.items()
    }
    return {name: upload(x, device()) for name, x in (outputs | case.inputs).items()}


def first_wrong(problem: Problem, case: Case, arrays: dict[str, Array]) -> _Wrong | None:
    """The first buffer that was not left as it should be."""
    results = dict(zip(arrays, download_all(list(arrays.values())), strict=True))
    for name, got in results.items():
        is_free = name in problem.scratch or (problem.validator and name in case.expected)
        if not is_free and (mask := case.wrong(name, got)).any():
            return _Wrong(name, got, mask)
    if objection := problem.objection(case, results):
        name = problem.outputs[0]
        return _Wrong(name, results[name], np.zeros(results[name].shape, bool), objection)
    return None
