"""Students keep their copies of the lessons, so each release's notebooks must still run."""

import shutil

import nbformat
import pytest
from nbclient import NotebookClient
from promised import LIST

FROZEN = LIST.parent / "notebooks"
# test_gpt2.py runs that lesson, in an environment of its own.
NAMES = sorted(path.name for path in FROZEN.glob("*.ipynb") if path.stem != "14_gpt2")


@pytest.mark.parametrize("name", NAMES)
def test_it_runs_as_released_and_does_not_warn(name, tmp_path):
    folder = shutil.copytree(FROZEN, tmp_path / "lessons")
    notebook = nbformat.read(folder / name, 4)
    NotebookClient(notebook, timeout=900, resources={"metadata": {"path": folder}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert "Warning" not in "".join(out.text for out in outputs if out.get("name") == "stderr")
