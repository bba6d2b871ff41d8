"""The built-in exercises: references, sizes and budgets here, and the rest in shaders/exercises.

The first size of each is small enough to check on paper. The next are not multiples of any
workgroup size, differ along each axis, and span several workgroups. The last of `sizes` has the
budget. `more_sizes` adds 1, 2 and 3, a size that follows the seed, and one too large to keep whole.
"""

from gpulab.course.catalog import basics, dialects, memory, products, transformer
from gpulab.course.exercise import Exercise


def built_in() -> list[Exercise]:
    """All of them, in the course's order."""
    parts = basics, memory, products, transformer, dialects
    return [exercise for part in parts for exercise in part.EXERCISES]
