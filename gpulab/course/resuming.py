"""Coming back to a saved lesson, whose outputs are still there but whose variables are gone."""

import os
import re
import symtable
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from gpulab.course import display
from gpulab.course.cells import cell_texts, exercise_cells, read_notebook, wgsl_cells
from gpulab.course.registry import load
from gpulab.course.workspace import RELEASE_MARK
from gpulab.errors import ArgumentError

LOAD_CELL = "load-exercises"  # The id of the cell in which a release loads an instructor's files.

_LOAD_CALL = re.compile(r"""^gl\.course\.load\(['"]([^/\\]+)['"]\)""", re.MULTILINE)
_RUN_ABOVE = "Click this cell, choose Run ▸ Run All Above Selected Cell, and then run it again."


def explain_name_error(shell: Any, result: Any) -> None:
    """After a cell has run: if it lacked a name that a cell above would have defined, say so."""
    name = _missing_name(getattr(result, "error_in_exec", None))
    if name is None or name in shell.user_ns:
        return
    text, identifier = result.info.raw_cell, getattr(result.info, "cell_id", None)
    notebook = _cells_above(text, identifier)
    has_run = {source.strip() for source in shell.history_manager.input_hist_raw}
    if name in {cell.name for cell in exercise_cells(notebook)}:
        advice = f"`{name}` is defined when its exercise, above, is run and passes."
    elif any(source.strip() not in has_run for source in _defining(name, notebook)):
        advice = (
            f"`{name}` is defined in a cell above, which has not been run since Jupyter's kernel "
            f"started. A saved notebook keeps its outputs, but not its variables. {_RUN_ABOVE}"
        )
    else:
        return
    display.show(advice, display.notice_html(advice))


def load_released_exercises() -> None:
    """In a release, load the instructor's files, as the cell at the top of this notebook would."""
    if not Path(RELEASE_MARK).exists():
        return
    cells = (cell for notebook in _notebooks() for cell in notebook["cells"])
    loaders = [cell for cell in cells if isinstance(cell, dict) and cell.get("id") == LOAD_CELL]
    calls = (_LOAD_CALL.findall(text) for _, _, text in cell_texts({"cells": loaders}))
    for file in dict.fromkeys(file for files in calls for file in files):
        load(file)


def _missing_name(error: BaseException | None) -> str | None:
    """The name in a NameError, even one that `%%wgsl` has put in its own words."""
    if error is not None and not isinstance(error, NameError):
        error = error.__context__
    return error.name if isinstance(error, NameError) else None


def _notebooks() -> Iterator[dict[str, Any]]:
    """The notebook that started this kernel, or if it is not known, all that are beside it."""
    own = Path(os.environ.get("JPY_SESSION_NAME", ""))
    for path in [own] if own.is_file() else sorted(Path().glob("*.ipynb")):
        with suppress(ArgumentError):
            yield read_notebook(path)


def _cells_above(text: str, identifier: str | None) -> dict[str, Any]:
    """The saved notebook, down to the running cell. If that is not saved yet, all of it."""
    notebooks = list(_notebooks())
    for notebook in notebooks:
        cells = notebook["cells"]
        texts = list(cell_texts(notebook))
        by_id = [at for at, _, _ in texts if identifier and cells[at].get("id") == identifier]
        by_text = [at for at, _, saved in texts if saved.strip() == text.strip()]
        if found := by_id or by_text:
            return {"cells": cells[: found[-1]]}
    return notebooks[0] if len(notebooks) == 1 else {"cells": []}


def _defining(name: str, notebook: dict[str, Any]) -> Iterator[str]:
    """The text of each cell that gives a value to the name."""
    kernels = {cell.position for cell in wgsl_cells(notebook) if cell.name == name}
    for position, kind, text in cell_texts(notebook):
        if position in kernels or (kind == "code" and _assigns(text, name)):
            yield text


def _assigns(text: str, name: str) -> bool:
    from IPython.core.inputtransformer2 import TransformerManager

    try:
        python = TransformerManager().transform_cell(text)
        symbol = symtable.symtable(python, "cell", "exec").lookup(name)
    except (SyntaxError, ValueError, KeyError):
        return False
    return symbol.is_assigned() or symbol.is_imported()
