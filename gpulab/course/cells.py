"""Finding the `%%exercise` cells in a notebook, however it was saved. Nothing in it is run."""

import json
import re
from pathlib import Path
from typing import Any, NamedTuple

from gpulab.errors import ArgumentError
from gpulab.files import read_text

NO_SOLUTION = "--no-solution"

_MAGIC_LINE = re.compile(r"[\s\ufeff\u200b]*%%[^\S\n]*exercise\b(.*)\n?", re.IGNORECASE)


class ExerciseCell(NamedTuple):
    """A cell's exercise `name` in lower case, its WGSL, and its `position` among all the cells."""

    name: str
    source: str
    position: int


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
    found = []
    for position, cell in enumerate(notebook["cells"]):
        if not isinstance(cell, dict) or cell.get("cell_type") != "code":
            continue
        source = cell.get("source")
        text = "".join(map(str, source)) if isinstance(source, list) else str(source)
        text = re.sub(r"\r\n?", "\n", text)
        if magic := _MAGIC_LINE.match(text):
            found.append(ExerciseCell(exercise_name(magic[1]), text[magic.end() :], position))
    return found


def exercise_name(arguments: str) -> str:
    """The name in what follows `%%exercise`, or "" if there is none."""
    words = (word for word in arguments.lower().split() if word != NO_SOLUTION)
    return next(words, "").strip("\"'‘’“”")
