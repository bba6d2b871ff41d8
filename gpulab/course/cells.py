"""Finding the `%%exercise` cells in a notebook, however it was saved. Nothing in it is run."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from gpulab.errors import ArgumentError
from gpulab.files import read_text

NO_SOLUTION = "--no-solution"

_MAGIC_LINE = re.compile(r"[\s\ufeff\u200b]*%%[^\S\n]*exercise\b(.*)\n?", re.IGNORECASE)
# The same line anywhere in a cell: commented out, say, or short of a percent sign.
_STRAY_LINE = re.compile(
    r"^[ \t\ufeff]*(?P<comment>#|//)?[ \t`]*%%?[ \t]*exercise\b(?P<arguments>.*)\n?",
    re.IGNORECASE | re.MULTILINE,
)
_WGSL_LINE = re.compile(r"\s*%%wgsl[ \t]+(\w+).*\n")
_ENTRY_POINT = re.compile(r"^[ \t]*@compute\b", re.MULTILINE)


class ExerciseCell(NamedTuple):
    """A cell's exercise `name` in lower case, its WGSL, and its `position` among all the cells."""

    name: str
    source: str
    position: int


class StrayCell(NamedTuple):
    """An answer that Jupyter would not judge where it stands. `fault` says why not."""

    name: str
    source: str
    position: int
    fault: str


def read_notebook(path: str | Path) -> dict[str, Any]:
    """The notebook in a file: UTF-8 or UTF-16, with or without a byte-order mark."""
    return parse_notebook(read_text(path), Path(path).name)


def parse_notebook(text: str, name: str) -> dict[str, Any]:
    """The notebook in some text. An error starts with its `name`."""
    try:
        notebook = json.loads(text, strict=False)
    except (ValueError, RecursionError) as error:
        raise ArgumentError(f"{name} is not a whole notebook: {error}.") from None
    if not isinstance(notebook, dict) or not isinstance(notebook.get("cells"), list):
        raise ArgumentError(f"{name} is not a notebook: it has no list of cells.")
    return notebook


def exercise_cells(notebook: dict[str, Any]) -> list[ExerciseCell]:
    """The exercise cells in order. A name comes twice if it was answered twice."""
    return [
        ExerciseCell(exercise_name(magic[1]), text[magic.end() :], position)
        for position, kind, text in cell_texts(notebook)
        if kind == "code" and (magic := _MAGIC_LINE.match(text))
    ]


def stray_cells(notebook: dict[str, Any]) -> list[StrayCell]:
    """The answers that name their exercise, but not on the first line of a code cell."""
    found = []
    for position, kind, text in cell_texts(notebook):
        lines = list(_STRAY_LINE.finditer(text))
        if not lines or (kind == "code" and len(lines) == 1 and _MAGIC_LINE.match(text)):
            continue
        if kind != "code":
            fault = f"is in a {'Markdown' if kind == 'markdown' else 'raw'} cell"
        elif len(lines) > 1:
            fault = "shares its cell with another exercise"
        else:
            fault = "is in a cell that does not start with %%exercise"
        ends = [*(line.start() for line in lines[1:]), len(text)]
        for line, end in zip(lines, ends, strict=True):
            source = text[line.end() : end].partition("```")[0]
            if line["comment"]:
                source = _uncommented(source, line["comment"])
            name = exercise_name(line["arguments"].replace("`", ""))
            found.append(StrayCell(name, source, position, fault))
    return found


def wgsl_cells(notebook: dict[str, Any]) -> list[ExerciseCell]:
    """The `%%wgsl` cells, each with its kernel's name."""
    return [
        ExerciseCell(magic[1], text[magic.end() :], position)
        for position, kind, text in cell_texts(notebook)
        if kind == "code" and (magic := _WGSL_LINE.match(text))
    ]


def nameless_kernels(notebook: dict[str, Any]) -> list[int]:
    """The positions of cells that hold bare WGSL, as one does that has lost its first line."""
    return [
        position
        for position, _, text in cell_texts(notebook)
        if _ENTRY_POINT.search(text)
        and not (_MAGIC_LINE.match(text) or _STRAY_LINE.search(text))
        and not any(mark in text for mark in ("%%wgsl", "```", '"""', "'''"))
    ]


def cell_texts(notebook: dict[str, Any]) -> Iterator[tuple[int, str, str]]:
    """The position, the kind and the text of each cell."""
    for position, cell in enumerate(notebook["cells"]):
        if isinstance(cell, dict):
            source = cell.get("source")
            text = "".join(map(str, source)) if isinstance(source, list) else str(source)
            yield position, str(cell.get("cell_type")), re.sub(r"\r\n?", "\n", text)


def exercise_name(arguments: str) -> str:
    """The name in what follows `%%exercise`, or "" if there is none."""
    words = (word for word in arguments.lower().split() if word != NO_SOLUTION)
    return next(words, "").strip("\"'‘’“”")


def without_solution(cell: str) -> str:
    """An exercise's cell, marked so that it does not offer the solution."""
    return cell.replace("\n", f" {NO_SOLUTION}\n", 1)


def _uncommented(source: str, sign: str) -> str:
    """Undo an editor's "comment out", if every line has had it."""
    if all(line.lstrip().startswith(sign) for line in source.split("\n") if line.strip()):
        return re.sub(rf"(?m)^([ \t]*){sign} ?", r"\1", source)
    return source
