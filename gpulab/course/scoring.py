"""Scoring an answer to a project: judge it, estimate it, run it, and set the library beside it."""

import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from gpulab.core.creation import tensor
from gpulab.course.judging.answer import Answer
from gpulab.course.judging.arithmetic import spell, whole_numbers
from gpulab.course.judging.case import Case
from gpulab.course.judging.judge import examine, first_wrong, upload_case
from gpulab.course.judging.verdict import Verdict
from gpulab.course.project import Project
from gpulab.course.registry import exercises, find
from gpulab.errors import ArgumentError, ArgumentTypeError, Error
from gpulab.estimator import Estimate, estimate
from gpulab.estimator.result import rough_time
from gpulab.estimator.session import estimate_thoroughly
from gpulab.perf.timing import bench
from gpulab.runtime.array import Array
from gpulab.runtime.device import device
from gpulab.runtime.transfer import upload

_SLOWEST = 0.1  # Seconds on an H100, and several times any starter's. More could hang a laptop.
_MOST_CUT = 63  # So that the number of blocks stays the same, for any block of 64 or more.
_SECTOR_BYTES = 32
_SECONDS = 0.1


class Times(NamedTuple):
    """The seconds of an answer and of the library, on one GPU and at one size."""

    yours: float
    library: float
    sizes: Mapping[str, float]

    @property
    def length(self) -> float:
        """The last of the sizes, which is the one that may be cut."""
        return list(self.sizes.values())[-1]

    @property
    def share(self) -> float:
        """The answer's speed as a share of the library's."""
        return self.library / self.yours


@dataclass(frozen=True, repr=False)
class Score:
    """How an answer fared. A wrong one has a `refusal`, which says why, and no times.

    `estimated` is for an H100, and is the same on every machine. `measured` is for this one's GPU.
    `estimate` has the bars and the advice.
    """

    verdict: Verdict
    refusal: str = ""
    estimate: Estimate | None = None
    estimated: Times | None = None
    measured: Times | None = None

    @property
    def percent(self) -> int | None:
        """The score: the estimated speed, where the library's is 100. None unless it passes."""
        if self.estimated is None or not self.verdict.passed:
            return None
        return round(100 * self.estimated.share)

    def __repr__(self) -> str:
        if self.estimated is None:
            return f"No score. {self.refusal}"
        yours, library, _ = self.estimated
        lead = "Below the pass mark" if self.percent is None else f"Score {self.percent}%"
        return f"{lead}: an estimated {rough_time(yours)} to the library's {rough_time(library)}."


def find_project(name: str) -> Project:
    """The project with this name."""
    if isinstance(name, str) and isinstance(project := find(name), Project):
        return project
    names = " and ".join(each.name for each in exercises() if isinstance(each, Project))
    raise ArgumentError(f"{name!r} does not name a project. The projects are {names}.")


def score(name: str, source: str, *, seed: int | str = 0) -> Score:
    """Score an answer to a project. Unlike the judge, this runs it on the real adapter.

    >>> score("sort_positions", source).percent
    """
    project = find_project(name)
    if not isinstance(source, str):
        raise ArgumentTypeError(f"score takes WGSL text, not {source!r}.")
    verdict = examine(project, source, seed)
    if not (verdict.values and verdict.safety):
        return Score(verdict, (verdict.error or verdict.reasons[0]).partition("\n")[0])
    try:
        return _scored(project, project.kernel(source), verdict, seed)
    except Error as error:
        return Score(verdict, f"It cannot be run at the scored size. {error}")


def library_launcher(project: Project, case: Case) -> Callable[[], Any]:
    """A function that has the library do the case, and returns its output."""
    return partial(project.library, **{name: tensor(x) for name, x in case.inputs.items()})


@cache
def library_estimate(project: Project, seed: int | str) -> Estimate:
    """The time to match."""
    return estimate(library_launcher(project, project.scored_case(project.full_length, seed)))


def _scored(project: Project, answer: Answer, verdict: Verdict, seed: int | str) -> Score:
    # The length follows the text, so no answer can have a path for just that length.
    cut = 1 + zlib.crc32(answer.source.encode()) % _MOST_CUT
    case = project.scored_case(project.full_length - cut, seed)
    arrays = _arrays(project, case)
    # A plain sample could miss the workgroups that do the work, which matters once it is a score.
    estimator = estimate_thoroughly if verdict.passed else estimate
    yours = estimator(lambda: answer(**arrays, **case.uniforms))
    estimated = Times(yours.seconds, library_estimate(project, seed).seconds, case.sizes)
    if not _reads_its_inputs(yours, case):
        return Score(verdict, f"At {spell(case.sizes)}, it seems to skip part of its input.")
    if yours.seconds > _SLOWEST:
        time = rough_time(yours.seconds)
        return Score(verdict, f"At {spell(case.sizes)}, even an H100 would take about {time}.")

    if not verdict.passed:  # It is slow, and has no score at stake, so a shorter input will do.
        case = project.scored_case(project.fitting_length(yours.seconds) - cut, seed)
        arrays = _arrays(project, case)
    launch = partial(answer, **arrays, **case.uniforms)
    launch()
    if wrong := first_wrong(project, case, arrays):
        return Score(
            verdict,
            f"It is right at the judge's sizes, but at {spell(case.sizes)}, {wrong.mask.sum():,} "
            f"values of `{wrong.name}` are wrong. The first is at index {wrong.mask.argmax():,}.",
        )
    times = _gpu_seconds(launch), _gpu_seconds(library_launcher(project, case))
    return Score(verdict, "", yours, estimated, Times(*times, case.sizes))


def _arrays(project: Project, case: Case) -> dict[str, Array]:
    """Scratch buffers hold rubbish, and the same in the estimate as in the run that is checked."""
    arrays = upload_case(case)
    for name, shape in project.scratch.items():
        rubbish = np.full(whole_numbers(shape, case.uniforms), 0x7FFFFFFF, np.uint32)
        arrays[name] = upload(rubbish.view(project.buffers[name]), device())
    return arrays


def _reads_its_inputs(yours: Estimate, case: Case) -> bool:
    """If it does not, its time means nothing, even should its result happen to be right."""
    sectors = sum(values.nbytes for values in case.inputs.values()) / _SECTOR_BYTES
    return yours.times["sectors"] >= 0.9 * sectors / yours.card.rates["l2_loads"]


def _gpu_seconds(launch: Callable[[], Any]) -> float:
    """Without Python's time where that is known, since on a fast GPU it would hide the kernels'."""
    timing = bench(launch, seconds=_SECONDS)
    return timing.kernel_time or timing.median
