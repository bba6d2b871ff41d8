"""Divergence, occupancy, latency and span."""

from gpulab.course.catalog.common import lesson
from gpulab.course.exercise import Exercise

EXERCISES: list[Exercise] = []

add = lesson("16_inside_the_gpu", EXERCISES)
