"""What the catalog's files share."""

from collections.abc import Callable, Sequence
from typing import Any

from gpulab.course.exercise import Exercise
from gpulab.paths import SHADERS

Size = int | range | str
Row = Size | tuple[Size, ...]

# Far below where a lazy maximum starts, such as -1e9, but above the -1e30 that is often taught.
VERY_LOW = -1e29


def coalesced(accesses: float) -> dict[str, str]:
    """A limit on the sectors for so many loads and stores of each element of a matrix.

    A sector holds 8 floats. This lets a thread take 4 floats that are neighbours, but not 8.
    """
    return {"global_sectors": f"{accesses} * 0.6 * rows * cols"}


def lesson(
    stem: str, into: list[Exercise], kind: type[Exercise] = Exercise, /, **defaults: Any
) -> Callable[..., None]:
    """A function that adds the exercise in shaders/exercises/`stem`/NAME.wgsl to a list.

    Every exercise names a rule of sharing.py, and its own `budget` goes on top of that. If its
    starter has changed since a release, `starter_was` maps the new text to the old. `featured`
    names a limit on sharing out work that is the very point of the exercise.
    """

    def add(
        name: str,
        starter_was: dict[str, str] | None = None,
        featured: Sequence[str] = (),
        **definition: Any,
    ) -> None:
        shader = SHADERS / "exercises" / stem / f"{name}.wgsl"
        definition = defaults | definition
        definition["budget"] = definition.pop("sharing") | definition.get("budget", {})
        exercise = kind(name, shader, lesson=stem, **definition)
        exercise.featured.extend(featured)
        for new, old in (starter_was or {}).items():
            exercise.earlier_starters.append(exercise.starter.replace(new, old))
        into.append(exercise)

    return add


def tried_at(
    names: str, usual: Sequence[Row], more: Sequence[Row], **derived: str
) -> dict[str, Any]:
    """An exercise's `sizes` and `more_sizes`, from rows of values for the `names`.

    `derived` gives formulas for further sizes that follow from those.
    """

    def named(row: Row) -> dict[str, Size]:
        values = row if isinstance(row, tuple) else (row,)
        return {**dict(zip(names.split(), values, strict=True)), **derived}

    return {"sizes": [*map(named, usual)], "more_sizes": [*map(named, more)]}


# Workgroup memory holds 4,096 floats, and the simulator lets a thread have 8,192 of its own.
LONG = 8256
TINY_MATRICES = [(1, 1), (1, 3), (3, 1), (2, 2)]

LINES = tried_at("n", [5, 67, 256, 1001], [1, 2, 3, range(300, 900), LONG + 3])
MATRICES = tried_at(
    "rows cols",
    [(2, 3), (5, 2), (19, 70), (67, 21), (48, 64)],
    # A thread to each row is too slow for the wide one, and a thread to each column for the tall.
    [*TINY_MATRICES, (range(17, 50), range(17, 50)), (32, 272), (272, 32)],
)


def rows_up_to(longest: int, rows: int = 9) -> dict[str, Any]:
    """Sizes for a workgroup to each row: shorter than any workgroup, and longer than the largest.

    The rows that first meet the budget are short, so that the tree is most of their span.
    """
    return tried_at(
        "rows cols",
        [(2, 5), (3, 67), (2, 301), (24, 128)],
        [*TINY_MATRICES, (range(3, 6), range(257, 512)), (130, 12), (rows, longest)],
    )


ROWS = rows_up_to(LONG)
