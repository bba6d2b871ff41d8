"""The course's exercises, and the judge of answers to them.

To read it, follow an answer. magics.py takes it from a cell, answer.py makes it a kernel, judge.py
simulates it on the cases of problem.py, and display.py shows the verdict. The exercises themselves
are in catalog/ and shaders/exercises/. kernels.py lends an answer to later cells, and work.py sums
up a student's progress. scoring.py sets an answer to a project beside the library.
"""

from typing import TYPE_CHECKING

from gpulab.course.exercise import Exercise
from gpulab.course.judging.verdict import Verdict
from gpulab.course.kernels import attempt, kernel
from gpulab.course.registry import exercises, find, load, register
from gpulab.course.scoring import Score, score
from gpulab.course.work import progress

if TYPE_CHECKING:
    from gpulab.course.board import Scoreboard

__all__ = [
    "Exercise",
    "Score",
    "Verdict",
    "attempt",
    "exercises",
    "find",
    "kernel",
    "load",
    "progress",
    "register",
    "score",
    "scoreboard",
]


def scoreboard(name: str, note: str = "") -> "Scoreboard":
    """Score the answer to a project that you last ran, and show it below your earlier attempts.

    `note` labels the attempt, to remind you of what you changed.
    """
    from gpulab.course import board  # Its widgets and plots would slow every worker of the grader.

    return board.with_latest(name, note)
