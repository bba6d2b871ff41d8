"""Scans and compaction."""

from gpulab.course.catalog.common import lesson
from gpulab.course.exercise import Exercise

EXERCISES: list[Exercise] = []

add = lesson("17_scan", EXERCISES)
