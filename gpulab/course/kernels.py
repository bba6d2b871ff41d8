"""A student's answers as kernels for later cells. The page always says whose kernel runs."""

import sys
from functools import partial
from pathlib import Path
from typing import Any

from gpulab.checker import check
from gpulab.course import display
from gpulab.course.exercise import Exercise
from gpulab.course.grading.reading import Entry, Reader
from gpulab.course.grading.submissions import Attempt, choose, gather
from gpulab.course.judging.answer import Answer, is_untouched, plain
from gpulab.course.judging.verdict import Verdict
from gpulab.course.registry import find
from gpulab.course.session import passed_here, tried_here
from gpulab.course.work import checked_folder, judge_attempt
from gpulab.display.colours import Colour
from gpulab.errors import ArgumentError, Error
from gpulab.wgsl.features import lending


def kernel(name: str, folder: str | Path = ".") -> Answer:
    """Your passing answer to an exercise, from this notebook or a saved one; or else the solution.

    A notice under the cell says which it is and why, and so does the kernel's `.is_solution`.
    """
    exercise = find(name)
    name, latest = exercise.name, tried_here.get(exercise.name)
    if name in passed_here:
        if latest is None or _is_same(passed_here[name], latest):
            return _yours(passed_here[name], "from this notebook")
        return _yours(passed_here[name], "the last that passed", is_outdated=True)
    saved = _saved(exercise, folder)
    for each in saved:
        if judge_attempt(exercise, each).passed:
            where = f"saved in {each.place}"
            return _yours(exercise.kernel(each.source), where, is_outdated=latest is not None)
    why = _why_not(_latest(exercise, saved)[1])
    if exercise.solution is None:
        raise ArgumentError(f"{name} comes without a solution to stand in, and {why}")
    _say(
        Colour.ORANGE,
        f"`{name}`: the course's solution runs here, not your kernel, because {why} Whatever "
        "follows says nothing about your answer. Once it passes, run this cell again.",
        is_news=True,
    )
    return exercise.kernel().as_stand_in()


def attempt(name: str, folder: str | Path = ".") -> Answer | None:
    """Your latest answer, right or wrong, to experiment on. None if there is none that can run.

    One that has not passed runs in the simulator, where no mistake can hang the GPU.
    """
    exercise = find(name)
    source, verdict = _latest(exercise, _saved(exercise, folder))
    if verdict and verdict.passed and not exercise.missing_features:
        return _yours(exercise.kernel(source), "your latest")
    if not (verdict and verdict.trials):
        _say(Colour.ORANGE, f"`{exercise.name}`: nothing runs here, because {_why_not(verdict)}")
        return None
    where = "It does not pass yet, so it runs in the simulator."
    if verdict.passed:
        where = f"{display.cannot_launch(exercise)} So it runs in the simulator."
    _say(Colour.BLUE, f"`{exercise.name}`: your own latest answer runs here. {where}")
    return _Simulated(exercise, source)


class _Simulated(Answer):
    """An answer whose every launch goes to the checker, and shows the first thing that it finds."""

    def __call__(self, /, *tensors: Any, **named: Any) -> Any:
        with lending(self._problem.missing_features):
            report = check(partial(super().__call__, *tensors, **named))
        if report.findings:
            first = report.findings[0]
            _say(Colour.RED, f"{first.title}: {first.message}", is_news=True)
        return report.result


def _saved(exercise: Exercise, folder: str | Path) -> list[Attempt]:
    """The exercise's cells in the folder's own notebooks."""
    paths = sorted(checked_folder(folder).glob("*.ipynb"))
    work = gather(Reader().notebooks(tuple(map(Entry, paths))))
    return work.attempts.get(exercise.name, [])


def _latest(exercise: Exercise, saved: list[Attempt]) -> tuple[str, Verdict | None]:
    """The answer that was last run here, or else the saved one that counts, and its verdict."""
    source = tried_here.get(exercise.name)
    if saved and (source is None or is_untouched(exercise, source)):
        source = choose(saved, partial(judge_attempt, exercise)).attempt.source
    return ("", None) if source is None else (source, exercise.judge(source))


def _why_not(verdict: Verdict | None) -> str:
    if verdict is None:
        return "no notebook that is saved in this folder answers it."
    if verdict.outcome == "not solved yet":
        return "it is not solved yet, or its notebook has not been saved since."
    if verdict.outcome == "cannot judge here":
        return "your answer cannot be judged on this adapter."
    reason = verdict.reasons[0].partition("\n")[0].rstrip(".")
    return f"your answer does not pass. {reason}."


def _is_same(answer: Answer, source: str) -> bool:
    try:
        return answer.template == plain(source)
    except Error:
        return False


def _yours(answer: Answer, which: str, is_outdated: bool = False) -> Answer:
    text = f"`{answer.name}`: your kernel runs here ({which})."
    if is_outdated:
        text += " It is not the answer that you last ran, which does not pass."
    _say(Colour.ORANGE if is_outdated else Colour.GREEN, text)
    return answer


def _say(colour: str, text: str, is_news: bool = False) -> None:
    """Show a notice under the cell. A script hears only what `is_news`."""
    if "IPython" in sys.modules and sys.modules["IPython"].get_ipython():
        display.show(text, display.notice_html(text, colour))
    elif is_news:
        print(text, file=sys.stderr)
