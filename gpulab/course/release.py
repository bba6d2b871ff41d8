"""A students' copy of the course, with an instructor's own exercises."""

import contextlib
import json
import os
import re
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from gpulab.course.cells import exercise_cells, read_notebook, without_solution
from gpulab.course.exercise import Exercise
from gpulab.course.grading.assignment import Assignment
from gpulab.course.judging.judge import examine
from gpulab.course.judging.loopholes import effortless_result
from gpulab.course.judging.markup import strip_solutions
from gpulab.course.registry import load
from gpulab.course.resuming import LOAD_CELL
from gpulab.course.workspace import RELEASE_MARK, Workspace
from gpulab.errors import ArgumentError
from gpulab.files import read_text, write_whole
from gpulab.paths import NOTEBOOKS

Notebook = dict[str, Any]

_PROGRESS = "gl.course.progress()"
_LESSON_LINK = re.compile(r"\[([^\]]*)\]\((\w+)\.ipynb(?:#[^)]*)?\)")
_ONWARD_LINE = re.compile(rf"^Next: {_LESSON_LINK.pattern}.*", re.MULTILINE)


def release(work: Assignment, folder: Path, reveal: bool) -> list[str]:
    """Write the copy, and return its notebooks' names. `reveal` lets cells offer solutions."""
    notebooks = _notebooks(work, reveal)
    if not notebooks:
        raise ArgumentError("There is nothing to release. Choose a lesson, or add --exercises.")
    data = (name for name in Workspace(folder).shipped() if not name.endswith(".ipynb"))
    files = {name: (NOTEBOOKS / name).read_bytes() for name in data if work.lessons}
    for name, notebook in notebooks.items():
        files[f"{name}.ipynb"] = f"{json.dumps(notebook, indent=1, ensure_ascii=False)}\n".encode()
    for file, exercises in work.own.items():
        for name, content in _checked(file, exercises).items():
            if files.setdefault(name, content) != content:
                raise ArgumentError(f"Two different files would be called {name}. Rename yours.")
    # The mark goes first, or `gpulab lab` would fill a half-written release with every lesson.
    _write(folder, {RELEASE_MARK: b'{"version": 1}\n'} | files)
    return list(notebooks)


def handed_out(file: Path, exercises: Sequence[Exercise]) -> dict[str, bytes]:
    """An instructor's file and its shaders without their solutions, by their paths in the copy."""
    home, originals = file.resolve().parent, {file.name: file}
    shaders = (each.shader.resolve() for each in exercises if isinstance(each.shader, Path))
    for shader in (shader for shader in shaders if shader.is_relative_to(home)):
        originals[shader.relative_to(home).as_posix()] = shader
    return {name: strip_solutions(read_text(path)).encode() for name, path in originals.items()}


def _notebooks(work: Assignment, reveal: bool) -> dict[str, Notebook]:
    """The lessons, and a new notebook for any exercises that belong to none."""
    notebooks = {name: read_notebook(NOTEBOOKS / f"{name}.ipynb") for name in work.lessons}
    for file, exercises in work.own.items():
        for exercise in (exercise for exercise in exercises if exercise in work.exercises):
            name = exercise.lesson or file.stem
            _add_exercise(notebooks.setdefault(name, _new_notebook(name)), exercise)
    for name, notebook in notebooks.items():
        _load_own(notebook, work.own)
        _relink(notebook, name, notebooks)
        if not reveal:
            for found in exercise_cells(notebook):
                text = without_solution(f"%%exercise {found.name}\n{found.source}")
                notebook["cells"][found.position]["source"] = text.splitlines(keepends=True)
    return notebooks


def _new_notebook(name: str) -> Notebook:
    title = name.replace("_", " ")
    cells = [
        _cell("markdown", "title", f"# {title[:1].upper()}{title[1:]}"),
        _cell("code", "set-up", "%load_ext gpulab"),
    ]
    kernelspec = {"name": "python3", "display_name": "Python 3", "language": "python"}
    metadata = {"kernelspec": kernelspec}
    return {"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 5}


def _add_exercise(notebook: Notebook, exercise: Exercise) -> None:
    """It goes before a lesson's summary, and otherwise at the end."""
    cells = notebook["cells"]
    summaries = (at for at, cell in enumerate(cells) if _text(cell).startswith("## Summary"))
    at = next(summaries, len(cells))
    cells[at:at] = [
        _cell("markdown", f"added-{len(cells)}", exercise.task_cell),
        _cell("code", f"added-{len(cells) + 1}", exercise.cell),
    ]


def _load_own(notebook: Notebook, own: Mapping[Path, Sequence[Exercise]]) -> None:
    """After the set-up cell, load the files whose exercises the notebook sets.

    The cell that shows a student's progress loads them all, so that it can be run by itself.
    """
    cells = notebook["cells"]
    names = {cell.name for cell in exercise_cells(notebook)}
    for cell in (cell for cell in cells if cell["cell_type"] == "code"):
        text = _text(cell).replace(_PROGRESS, "\n".join([*map(_load_call, own), _PROGRESS]))
        cell["source"] = text.splitlines(keepends=True)
    if files := [file for file in own if names & {each.name for each in own[file]}]:
        source = "\n".join(["import gpulab as gl", "", *map(_load_call, files)]) + ";"
        set_up = next(at for at, cell in enumerate(cells) if cell["cell_type"] == "code")
        cells.insert(set_up + 1, _cell("code", LOAD_CELL, source))


def _load_call(file: Path) -> str:
    return f"gl.course.load({file.name!r})"


def _relink(notebook: Notebook, name: str, released: Mapping[str, Notebook]) -> None:
    """No link may lead to a lesson that was left out."""
    order = list(released)
    following = order[order.index(name) + 1 :]

    def onward(link: re.Match[str]) -> str:
        if link[2] in released:
            return link[0]
        if not following:
            return ""
        title = _text(released[following[0]]["cells"][0]).partition("\n")[0].lstrip("# ")
        return f"Next: [{title}](<{following[0]}.ipynb>)"

    for cell in notebook["cells"]:
        if cell["cell_type"] == "markdown":
            text = _ONWARD_LINE.sub(onward, _text(cell))
            text = _LESSON_LINK.sub(lambda link: link[0 if link[2] in released else 1], text)
            cell["source"] = text.splitlines(keepends=True)


def _cell(kind: str, identifier: str, text: str) -> dict[str, Any]:
    lines = text.splitlines(keepends=True)
    unrun: dict[str, Any] = {"execution_count": None, "outputs": []} if kind == "code" else {}
    return {"cell_type": kind, "id": identifier, "metadata": {}, "source": lines, **unrun}


def _text(cell: dict[str, Any]) -> str:
    return "".join(cell["source"])


def _checked(file: Path, exercises: Sequence[Exercise]) -> dict[str, bytes]:
    """What is handed out of an instructor's file, once it is known to be fair and to work."""
    home = file.resolve().parent
    for exercise in exercises:
        _check_fair(exercise)
        shader = exercise.shader
        if isinstance(shader, Path) and not shader.resolve().is_relative_to(home):
            raise ArgumentError(f"{exercise.name}: move {shader} into {home}, to release it.")
    files = handed_out(file, exercises)
    _check_as_student(file, files, exercises)
    return files


def _check_fair(exercise: Exercise) -> None:
    if exercise.solution and not (verdict := exercise.judge(exercise.solution)).passed:
        raise ArgumentError(
            f"{exercise.name}: its own solution does not pass. {' '.join(verdict.reasons)}"
        )
    if result := effortless_result(exercise):
        raise ArgumentError(
            f"{exercise.name}: {result} would be right at every size, so an answer that computes "
            "nothing could pass. Change the inputs, or tighten atol= and rtol= or validate=."
        )
    if examine(exercise, exercise.starter).passed:
        raise ArgumentError(
            f"{exercise.name}: the starter passes already. Put what students are to write between "
            "lines that say `#if solution` and `#endif`."
        )


def _check_as_student(file: Path, files: dict[str, bytes], originals: Sequence[Exercise]) -> None:
    """Load the stripped files in an empty folder, to be sure that they work and hide all."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        _write(Path(folder), files)
        try:
            copies = load(file.name)
        except ArgumentError as error:
            raise ArgumentError(
                f"The students' copy would not load: {error}. Only {file.name} and its shaders "
                'are released. Name a shader as in Path(__file__).with_name("mine.wgsl").'
            ) from error
    for copy, original in zip(copies, originals, strict=True):
        if copy.solution is not None:
            raise ArgumentError(
                f"{original.name}: students would still get the solution. Give `#if solution`, "
                "`#else` and `#endif` a line of the file each, and name a shader's file as in "
                'Path(__file__).with_name("mine.wgsl").'
            )


def _write(folder: Path, files: Mapping[str, bytes]) -> None:
    """Write the files, unless that would change one that is there."""
    present = [name for name in files if os.path.lexists(folder / name)]
    if changed := [name for name in present if not _holds(folder / name, files[name])]:
        raise ArgumentError(
            f"{folder / changed[0]} exists and differs, so nothing was written. "
            "Name a new folder, or move that file away."
        )
    for name, content in files.items():
        if name not in present:
            write_whole(folder / name, content, parents=True)


def _holds(file: Path, content: bytes) -> bool:
    try:
        return file.read_bytes() == content
    except OSError:
        return False
