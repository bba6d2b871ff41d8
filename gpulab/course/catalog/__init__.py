"""The built-in exercises: references, sizes and budgets here, and the rest in shaders/exercises.

The first size of each is small enough to check on paper. The next are not multiples of any
workgroup size, differ along each axis, and span several workgroups. The last of `sizes` has the
budget. `more_sizes` adds 1, 2 and 3, a size that follows the seed, and one too large to keep whole.
"""

from importlib import import_module

from gpulab.course.exercise import Exercise

_PARTS = (
    *("basics", "memory", "products", "transformer", "gradients", "dialects", "hardware"),
    *("scans", "sorting", "sparse", "bits", "chat", "library", "projects"),
)


def built_in() -> list[Exercise]:
    """All of them, in the course's order."""
    parts = [import_module(f"{__name__}.{part}").EXERCISES for part in _PARTS]
    return sorted((exercise for part in parts for exercise in part), key=lambda one: one.lesson)
