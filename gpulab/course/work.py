"""A student's work so far: how far they are, and one file to hand in."""

import base64
import io
import json
import zipfile
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any

from gpulab.course import display
from gpulab.course.exercise import Exercise
from gpulab.course.grading.reading import CHECKPOINTS, SUFFIX, Entry, Notebook, Reader
from gpulab.course.grading.submissions import Attempt, choose, gather
from gpulab.course.judging.answer import MAX_CHARACTERS
from gpulab.course.judging.verdict import Verdict
from gpulab.course.registry import find
from gpulab.course.session import passed_since_saving
from gpulab.display import html
from gpulab.errors import ArgumentError
from gpulab.files import write_whole

ZIP_NAME = "gpulab-work.zip"


@dataclass(repr=False)
class Progress:
    """The `verdicts` on a folder's saved `notebooks`, by notebook and then by exercise.

    `unsaved` names the exercises that have passed since their notebook was saved.
    """

    notebooks: dict[str, dict[str, Any]]
    verdicts: dict[str, dict[str, Verdict]]
    unreadable: list[str]
    notes: list[str] = field(default_factory=list)
    unsaved: list[str] = field(default_factory=list)

    @property
    def passed(self) -> int:
        """How many exercises are solved and saved."""
        return sum(each.passed for found in self.verdicts.values() for each in found.values())

    @property
    def total(self) -> int:
        """How many exercises the notebooks set."""
        return sum(map(len, self.verdicts.values()))

    def save(self, path: str | Path = ZIP_NAME) -> Path:
        """Write the notebooks to one zip, which `gpulab grade` accepts."""
        write_whole(path, self._zip())
        return Path(path)

    def _zip(self) -> bytes:
        data = io.BytesIO()
        with zipfile.ZipFile(data, "w") as archive:
            for name, notebook in self.notebooks.items():
                member = zipfile.ZipInfo(name)  # With no date, equal work gives an equal file.
                member.external_attr = 0o644 << 16
                archive.writestr(member, json.dumps(notebook, indent=1), zipfile.ZIP_DEFLATED)
        return data.getvalue()

    def __repr__(self) -> str:
        lines = [
            f"{name}: {sum(verdict.passed for verdict in found.values())} of {len(found)}"
            for name, found in self.verdicts.items()
        ]
        return "\n".join([self._headline(), *lines, *self._remarks()])

    def _headline(self) -> str:
        return f"{self.passed} of {self.total} exercises passed"

    def _remarks(self) -> list[str]:
        reminder = (
            f"Passed, but not saved yet, and so not counted: {', '.join(self.unsaved)}. "
            "Save the notebook, then run this cell again."
        )
        return ([reminder] if self.unsaved else []) + self.unreadable + self.notes

    def _repr_html_(self) -> str:
        def chip(verdict: Verdict) -> str:
            is_unsaved = verdict.exercise in self.unsaved
            return display.chip(
                display.UNSAVED if is_unsaved else verdict.outcome, verdict.exercise
            )

        rows = [
            [SUFFIX.sub("", name), html.join(map(chip, found.values()))]
            for name, found in self.verdicts.items()
        ]
        data = f"data:application/zip;base64,{base64.b64encode(self._zip()).decode()}"
        style = "text-decoration:underline;font-weight:bold"
        return html.page(
            html.bold(self._headline(), " "),
            html.tag("progress", value=self.passed, max=self.total or 1),
            html.table(rows),
            map(display.notice_html, self._remarks()),
            html.tag("a", "Download your work", download=ZIP_NAME, style=style, href=data),
            ": your notebooks as you last saved them, in one zip. Save them and run this cell "
            "again to bring both the list and the download up to date.",
        )


def progress(folder: str | Path = ".") -> Progress:
    """Judge a folder's saved answers as `gpulab grade` would. It shows a list with a download."""
    home, reader = checked_folder(folder), Reader(follow_links=True)
    notebooks = [_without_outputs(each) for each in reader.notebooks((Entry(home),))]
    work = gather(notebooks)
    unreadable = [f"{note} It is left out of the list and the download." for note in reader.notes]
    report = Progress({}, {}, unreadable, work.notes)
    counted = {}
    for name, attempts in work.attempts.items():
        judge = cache(partial(judge_attempt, find(name)))
        attempt, note = choose(attempts, judge)
        counted[attempt.notebook, attempt.position, name] = judge(attempt)
        report.notes += [f"{name}: {note}"] if note else []
        if not judge(attempt).passed and passed_since_saving(name, home, attempt.notebook):
            report.unsaved.append(name)
    for (place, _, name), verdict in sorted(counted.items(), key=lambda item: item[0]):
        report.verdicts.setdefault(place, {})[name] = verdict
    for place, _, content in notebooks:
        if "/" not in place or (place in report.verdicts and CHECKPOINTS not in place):
            # Unpacked beside its zip, a folder called work.zip would clash with it.
            report.notebooks[place.replace(".zip/", "/")] = content
    return report


def checked_folder(folder: str | Path) -> Path:
    """The folder of a student's notebooks, which must exist."""
    if not Path(folder).is_dir():
        raise ArgumentError(f"{folder} is not a folder. Name the one that holds your notebooks.")
    return Path(folder)


def judge_attempt(exercise: Exercise, attempt: Attempt) -> Verdict:
    """The verdict on a saved cell, on the inputs that its notebook uses."""
    if attempt.length > MAX_CHARACTERS:
        return Verdict(exercise.name, "failed", error="The answer is too long.")
    return exercise.judge(attempt.source)


def _without_outputs(notebook: Notebook) -> Notebook:
    """Outputs are large, and one of them is the last download."""
    cells: list[Any] = [
        cell | {"outputs": []} if isinstance(cell, dict) and "outputs" in cell else cell
        for cell in notebook.content["cells"]
    ]
    return notebook._replace(content=notebook.content | {"cells": cells})
