"""The course's exercises, and the judge of answers to them.

To read it, follow an answer. magics.py takes it from a cell, answer.py makes it a kernel, judge.py
simulates it on the cases of problem.py, and display.py shows the verdict. The exercises themselves
are in catalog/ and shaders/exercises/.
"""

from gpulab.course.exercise import Exercise
from gpulab.course.judging.verdict import Verdict
from gpulab.course.registry import exercises, find, load, register
from gpulab.course.work import kernel, progress

__all__ = ["Exercise", "Verdict", "exercises", "find", "kernel", "load", "progress", "register"]
