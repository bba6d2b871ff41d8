"""The course's exercises, and the judge of answers to them.

To read it, follow an answer. magics.py takes it from a cell, answer.py makes it a kernel, judge.py
simulates it on the cases of problem.py, and display.py shows the verdict. The exercises themselves
are in catalog/ and shaders/exercises/. kernels.py lends an answer to later cells, and work.py sums
up a student's progress.
"""

from gpulab.course.exercise import Exercise
from gpulab.course.judging.verdict import Verdict
from gpulab.course.kernels import attempt, kernel
from gpulab.course.registry import exercises, find, load, register
from gpulab.course.work import progress

__all__ = [
    "Exercise",
    "Verdict",
    "attempt",
    "exercises",
    "find",
    "kernel",
    "load",
    "progress",
    "register",
]
