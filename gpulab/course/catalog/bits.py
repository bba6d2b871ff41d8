"""Narrow floats and quantised weights."""

from gpulab.course.catalog.common import lesson
from gpulab.course.exercise import Exercise

EXERCISES: list[Exercise] = []

add = lesson("20_fewer_bits", EXERCISES)
