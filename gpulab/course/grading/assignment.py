"""What an instructor sets: some of the lessons, and exercises of their own.

`gpulab release` and `gpulab grade` take the same two flags, so the same work is set and graded.
"""

import argparse
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gpulab.course.catalog import built_in
from gpulab.course.exercise import Exercise
from gpulab.course.registry import load
from gpulab.errors import ArgumentError
from gpulab.paths import NOTEBOOKS

# The columns of the grades that are not exercises.
STUDENT, TOTAL, NOTES = "student", "total", "notes"


@dataclass(frozen=True)
class Assignment:
    """The chosen `lessons`, the `exercises` that are set, and those in each of the `own` files."""

    lessons: list[str]
    exercises: list[Exercise]
    own: dict[Path, list[Exercise]]

    @property
    def notebooks(self) -> set[str]:
        """The name of every notebook that a student could have been given."""
        own = {each.lesson or file.stem for file, added in self.own.items() for each in added}
        return {*course_lessons(), *own}

    def points(self, wishes: Sequence[str] = (), out_of: float | None = None) -> dict[str, float]:
        """What each exercise is worth, after wishes such as "ramp=2", and scaled to `out_of`."""
        points = {exercise.name: exercise.points for exercise in self.exercises}
        for wish in " ".join(wishes).split():
            match = re.fullmatch(r"(\w+)=(\d{1,6}(?:\.\d+)?),?", wish.lower())
            if not match or match[1] not in points:
                raise ArgumentError(
                    f"--points: {wish!r} should be an exercise that is set and a number, as in "
                    f"{next(iter(points))}=2.5."
                )
            points[match[1]] = float(match[2])
        if out_of is None:
            return points
        if not (total := sum(points.values())):
            raise ArgumentError("--out-of cannot scale exercises that are all worth 0 points.")
        return {name: worth * out_of / total for name, worth in points.items()}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the flags that choose an assignment."""
    parser.add_argument(
        "--lessons",
        nargs="+",
        metavar="LESSON",
        help="only these lessons, by number, range or name, as in `0-3 reductions`; or `none`",
    )
    parser.add_argument(
        "--exercises",
        action="append",
        default=[],
        type=Path,
        metavar="FILE",
        help="a Python file with exercises of your own; give the flag once for each file",
    )


def choose(lessons: Sequence[str] | None, files: Sequence[Path]) -> Assignment:
    """The assignment that the flags describe. This runs the instructor's `files`."""
    course = course_lessons()
    chosen = course if lessons is None else _pick(lessons, course)
    exercises = built_in()
    own = {file: load(file) for file in dict.fromkeys(files)}
    for file, added in own.items():
        taken = {STUDENT, TOTAL, NOTES, *(exercise.name for exercise in exercises)}
        if clashes := [exercise.name for exercise in added if exercise.name in taken]:
            raise ArgumentError(
                f"{file}: another exercise or a column of the grades is called {clashes[0]}. "
                "Rename yours."
            )
        exercises += added
    left_out = set(course) - set(chosen)
    return Assignment(chosen, [each for each in exercises if each.lesson not in left_out], own)


def course_lessons() -> list[str]:
    """The names of the course's notebooks in order, such as "04_coalescing"."""
    return sorted(path.stem for path in NOTEBOOKS.glob("[0-9]*.ipynb"))


def _pick(wishes: Sequence[str], course: list[str]) -> list[str]:
    words = " ".join(wishes).replace(",", " ").lower().split()
    picked = {lesson for word in words if word != "none" for lesson in _matches(word, course)}
    return sorted(picked)


def _matches(word: str, course: list[str]) -> list[str]:
    if span := re.fullmatch(r"(\d{1,9})(?:[-–](\d{1,9}))?", word):
        numbers = {int(lesson.partition("_")[0]): lesson for lesson in course}
        first, last = int(span[1]), int(span[2] or span[1])
        found = [lesson for number, lesson in numbers.items() if first <= number <= last]
        if found and {first, last} <= numbers.keys():
            return found
        found = []
    else:
        found = [lesson for lesson in course if Path(word).stem in lesson]
        if len(found) == 1:
            return found
    raise ArgumentError(
        f"--lessons: {word!r} does not name one lesson or a range of them. "
        f"Choose from {', '.join(found or course)}."
    )
