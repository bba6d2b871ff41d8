"""Kernels for the student's own library."""

from gpulab.course.catalog.common import lesson
from gpulab.course.exercise import Exercise

EXERCISES: list[Exercise] = []

add = lesson("22_library", EXERCISES)
