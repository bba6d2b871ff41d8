"""The open projects that end the two tracks."""

from gpulab.course.catalog.common import lesson
from gpulab.course.exercise import Exercise

EXERCISES: list[Exercise] = []

add = lesson("23_parallel_project", EXERCISES)
