"""The lessons that launch a student's kernels, with answers unlike the solutions, and with none."""

import re
import shutil

import nbformat
import pytest
from exercise_methods import honest
from nbclient import NotebookClient
from promised import LIST

from gpulab import course
from gpulab.course.cells import NO_SOLUTION, exercise_cells
from gpulab.paths import NOTEBOOKS

COPIES = {"current": NOTEBOOKS, "released": LIST.parent / "notebooks"}


def unusual(exercise):
    """Another grid or workgroup size, the bindings in reverse, and every buffer writable."""
    others = honest(exercise.name)
    source = others.get("a grid-stride loop") or others.get("workgroups of 32", exercise.solution)
    source = re.sub(r"@binding\((\d)\)", lambda at: f"@binding({9 - int(at[1])})", source)
    return source.replace("storage, read>", "storage, read_write>")


def run(copy, name, folder, answer):
    """Everything that the lesson shows, once each exercise's cell holds its answer."""
    shutil.copytree(COPIES[copy], folder)
    for path in folder.glob("*.ipynb"):
        notebook = nbformat.read(path, 4)
        for cell in exercise_cells(notebook):
            text = f"%%exercise {cell.name} {NO_SOLUTION}\n{answer(course.find(cell.name))}"
            notebook.cells[cell.position].source = text
        nbformat.write(notebook, path)
    notebook = nbformat.read(folder / f"{name}.ipynb", 4)
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": folder}}).execute()
    outputs = [cell.get("outputs") for cell in notebook.cells]
    return re.sub(r"<[^>]*>", "", f"{outputs} {notebook.metadata.get('widgets')}")


@pytest.mark.parametrize(("copy", "name"), [("current", "10_norms"), ("released", "12_autograd")])
def test_passing_answers_work_whatever_their_bindings(tmp_path, copy, name):
    shown = run(copy, name, tmp_path / "lessons", unusual)
    assert "your kernel runs here" in shown and "solution runs here" not in shown


def test_a_released_lesson_names_its_stand_ins_and_shows_none(tmp_path):
    shown = run("released", "12_autograd", tmp_path / "lessons", lambda exercise: exercise.starter)
    assert "`swish_backward`: the course's solution runs here" in shown.replace("\\'", "'")
    assert "stands in for your swish_forward" in shown and "fn sigmoid" not in shown
