"""A modern language model's kernels."""

from gpulab.course.catalog.common import lesson
from gpulab.course.exercise import Exercise

EXERCISES: list[Exercise] = []

add = lesson("21_chat_model", EXERCISES)
