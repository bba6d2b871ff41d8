"""The answers that have been run, which their notebooks may not have saved yet.

Each notebook has a process of its own, so a pass also leaves a file in the cache, where
`progress` finds it from another notebook.
"""

import contextlib
import hashlib
import os
from pathlib import Path

from gpulab.course.judging.answer import Answer
from gpulab.files import write_whole
from gpulab.paths import cache_dir

# By exercise: the last answer that this process ran, and the last that passed.
tried_here: dict[str, str] = {}
passed_here: dict[str, Answer] = {}


def note_run(name: str, source: str, passing: Answer | None) -> None:
    """Remember that an exercise's cell was run, and its kernel if it passed."""
    tried_here[name] = source
    if passing:
        passed_here[name] = passing
    with contextlib.suppress(OSError):  # All that is lost is a reminder to save.
        if passing:
            write_whole(_record(Path(), name), '{"version": 1}\n', parents=True)
        else:
            _record(Path(), name).unlink()


def passed_since_saving(name: str, folder: Path, notebook: str) -> bool:
    """Whether the exercise's last run passed, and came after the notebook was saved."""
    try:
        return _record(folder, name).stat().st_mtime >= (folder / notebook).stat().st_mtime
    except OSError:
        return False


def _record(folder: Path, name: str) -> Path:
    key = hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()[:16]
    return cache_dir() / "passed" / key / f"{name}.json"
