"""The exercises that this process knows: the course's own, and those an instructor adds."""

import difflib
import traceback
from functools import cache
from pathlib import Path
from typing import Any

from gpulab.course.catalog import built_in
from gpulab.course.exercise import Exercise
from gpulab.errors import ArgumentError, ArgumentTypeError
from gpulab.files import read_text


@cache
def _known() -> dict[str, Exercise]:
    return {exercise.name: exercise for exercise in built_in()}


def exercises(lesson: str | None = None) -> list[Exercise]:
    """Every exercise in the course's order, or those of one lesson, such as "01_threads"."""
    return [exercise for exercise in _known().values() if lesson in (None, exercise.lesson)]


def find(name: str) -> Exercise:
    """The exercise with this name, in any letter case."""
    known = _known()
    if name.lower() not in known:
        close = difflib.get_close_matches(name.lower(), known, n=1)
        advice = f"Did you mean {close[0]}?" if close else "gpulab.course.exercises() lists them."
        raise ArgumentError(f"There is no exercise called {name!r}. {advice}")
    return known[name.lower()]


def register(exercise: Exercise) -> Exercise:
    """Make an exercise known to `%%exercise`. It replaces any other of the same name."""
    if not isinstance(exercise, Exercise):
        raise ArgumentTypeError(f"register takes an Exercise, not {type(exercise).__name__}.")
    exercise.validate()
    _known()[exercise.name] = exercise
    return exercise


def load(path: str | Path) -> list[Exercise]:
    """Run a Python file, and register each exercise that it leaves in a variable or a list."""
    namespace: dict[str, Any] = {"__name__": Path(path).stem, "__file__": str(Path(path).resolve())}
    text = read_text(path)
    try:
        exec(compile(text, str(path), "exec"), namespace)
    except Exception as error:  # The file is a program, and can fail in any way.
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f", line {frame.lineno}" for frame in frames if frame.filename == str(path)]
        raise ArgumentError(
            f"{path}{lines[-1] if lines else ''}: {type(error).__name__}: {error}"
        ) from error
    values = (x for v in namespace.values() for x in (v if isinstance(v, list | tuple) else [v]))
    found = list(dict.fromkeys(value for value in values if isinstance(value, Exercise)))
    if not found:
        raise ArgumentError(f"{path} defines no exercise. Write `mine = Exercise(...)` in it.")
    names = [exercise.name for exercise in found]
    if twice := [name for name in names if names.count(name) > 1]:
        raise ArgumentError(f"{path} defines two exercises called {twice[0]}. Rename one.")
    return [register(exercise) for exercise in found]
