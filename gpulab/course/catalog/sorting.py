"""Sorting, merging and selecting."""

from gpulab.course.catalog.common import lesson
from gpulab.course.exercise import Exercise

EXERCISES: list[Exercise] = []

add = lesson("18_sorting", EXERCISES)
