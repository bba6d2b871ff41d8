"""A student's work so far: how far they are, one file to hand in, and their kernels for later."""

import base64
import io
import json
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gpulab.course import display
from gpulab.course.cells import exercise_cells, read_notebook
from gpulab.course.judging.answer import Answer
from gpulab.course.judging.verdict import Verdict
from gpulab.course.registry import exercises, find
from gpulab.display import html
from gpulab.errors import ArgumentError
from gpulab.files import write_whole

ZIP_NAME = "gpulab-work.zip"

# The answers that have passed in this process, which may not have been saved yet.
passed_here: dict[str, Answer] = {}


@dataclass(repr=False)
class Progress:
    """The `verdicts` on a folder's saved `notebooks`, by notebook and then by exercise."""

    notebooks: dict[str, dict[str, Any]]
    verdicts: dict[str, dict[str, Verdict]]
    unreadable: list[str]

    @property
    def passed(self) -> int:
        """How many exercises are solved."""
        return sum(verdict.passed for verdict in self._latest().values())

    @property
    def total(self) -> int:
        """How many exercises the notebooks set."""
        return len(self._latest())

    def save(self, path: str | Path = ZIP_NAME) -> Path:
        """Write the notebooks to one zip, which `gpulab grade` accepts."""
        write_whole(path, self._zip())
        return Path(path)

    def _latest(self) -> dict[str, Verdict]:
        """Where two notebooks answer one exercise, the later counts, unless it is untouched."""
        verdicts = [verdict for found in self.verdicts.values() for verdict in found.values()]
        verdicts.sort(key=lambda verdict: verdict.outcome != "not solved yet")
        return {verdict.exercise: verdict for verdict in verdicts}

    def _zip(self) -> bytes:
        """Outputs stay behind: they are large, and one of them is the last such zip."""
        data = io.BytesIO()
        with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, notebook in self.notebooks.items():
                cells: list[Any] = [
                    cell | {"outputs": []} if isinstance(cell, dict) and "outputs" in cell else cell
                    for cell in notebook["cells"]
                ]
                archive.writestr(name, json.dumps(notebook | {"cells": cells}, indent=1))
        return data.getvalue()

    def __repr__(self) -> str:
        lines = [
            f"{name}: {sum(verdict.passed for verdict in found.values())} of {len(found)}"
            for name, found in self.verdicts.items()
        ]
        return "\n".join([self._headline(), *lines, *self.unreadable])

    def _headline(self) -> str:
        return f"{self.passed} of {self.total} exercises passed"

    def _repr_html_(self) -> str:
        rows = [
            [
                Path(name).stem,
                html.join(display.chip(v.outcome, v.exercise) for v in found.values()),
            ]
            for name, found in self.verdicts.items()
        ]
        data = f"data:application/zip;base64,{base64.b64encode(self._zip()).decode()}"
        style = "text-decoration:underline;font-weight:bold"
        return html.page(
            html.bold(self._headline(), " "),
            html.tag("progress", value=self.passed, max=self.total or 1),
            html.table(rows),
            map(display.notice_html, self.unreadable),
            html.tag("a", "Download your work", download=ZIP_NAME, style=style, href=data),
            ": your notebooks as you last saved them, in one zip. Save them and run this cell "
            "again to bring both the list and the download up to date.",
        )


def progress(folder: str | Path = ".") -> Progress:
    """Judge the answers in a folder's saved notebooks. It displays as a list with a download."""
    notebooks, unreadable = _read(folder)
    known = {exercise.name: exercise for exercise in exercises()}
    verdicts = {}
    for name, notebook in notebooks.items():
        answers = {cell.name: cell.source for cell in exercise_cells(notebook)}
        if found := {key: known[key].judge(answers[key]) for key in answers if key in known}:
            verdicts[name] = found
    return Progress(notebooks, verdicts, unreadable)


def kernel(name: str, folder: str | Path = ".") -> Answer:
    """Your passing answer to an exercise, from this notebook or a saved one; or else the solution.

    The kernel's `.is_solution` says which it is.
    """
    exercise = find(name)
    if exercise.name in passed_here:
        return passed_here[exercise.name]
    cells = [cell for notebook in _read(folder)[0].values() for cell in exercise_cells(notebook)]
    for cell in reversed(cells):
        if cell.name == exercise.name and exercise.judge(cell.source).passed:
            return exercise.kernel(cell.source)
    return exercise.kernel()


def _read(folder: str | Path) -> tuple[dict[str, dict[str, Any]], list[str]]:
    """The folder's notebooks by file name, and a message for each that cannot be read."""
    if not Path(folder).is_dir():
        raise ArgumentError(f"{folder} is not a folder. Name the one that holds your notebooks.")
    notebooks, unreadable = {}, []
    for path in sorted(Path(folder).glob("[!.]*.ipynb")):
        try:
            notebooks[path.name] = read_notebook(path)
        except ArgumentError as error:
            unreadable.append(f"{error} It is left out of the list and the download.")
    return notebooks, unreadable
