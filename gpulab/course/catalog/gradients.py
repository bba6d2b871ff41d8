"""The backward passes of matmul, softmax and attention."""

from gpulab.course.catalog.common import lesson
from gpulab.course.exercise import Exercise

EXERCISES: list[Exercise] = []

add = lesson("12_autograd", EXERCISES)
