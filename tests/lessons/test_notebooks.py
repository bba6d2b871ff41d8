"""The lessons as they are shipped. nbval runs them; these tests read them."""

import re
import subprocess
import sys

import nbformat
import pytest
from exercise_cells import refreshed

import gpulab as gl
from gpulab import course
from gpulab.paths import NOTEBOOKS

LESSONS = {path.stem: nbformat.read(path, 4) for path in sorted(NOTEBOOKS.glob("*.ipynb"))}
each_lesson = pytest.mark.parametrize("name", LESSONS)


def sources(name, kind):
    return [cell.source for cell in LESSONS[name].cells if cell.cell_type == kind]


def test_nbval_fails_a_broken_notebook(tmp_path):
    cells = [nbformat.v4.new_code_cell(text) for text in ("two = 1 + 1", "assert two == 3")]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), tmp_path / "broken.ipynb")
    command = [sys.executable, "-m", "pytest", "--nbval-lax", "--nbval-current-env"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 1
    assert "1 failed, 1 passed" in run.stdout


def test_the_lessons_are_numbered_without_a_gap_and_hold_every_exercise():
    assert [int(name[:2]) for name in LESSONS] == list(range(len(LESSONS)))
    assert {exercise.lesson for exercise in course.exercises()} <= LESSONS.keys()


@each_lesson
def test_it_is_shipped_unrun_and_no_cell_is_excused(name):
    notebook = LESSONS[name]
    nbformat.validate(notebook)
    assert notebook.metadata.kernelspec.name == "python3"
    assert "widgets" not in notebook.metadata
    for cell in notebook.cells:
        assert not cell.get("outputs") and cell.get("execution_count") is None
        marks = " ".join([cell.source, *cell.metadata.get("tags", [])])
        assert not re.search(r"nbval.(skip|raises)|raises-exception", marks, re.IGNORECASE)


@each_lesson
def test_it_opens_with_its_aims_and_ends_with_a_summary_and_a_link_onward(name):
    first, *_, last = LESSONS[name].cells
    assert first.source.startswith("# ") and "you will be able to" in first.source
    assert "## Summary" in last.source
    names = list(LESSONS)
    following = names[(names.index(name) + 1) % len(names)]  # The last leads back to the first.
    assert re.search(rf"(?m)^Next: \[.+\]\({following}\.ipynb\)", last.source)


@each_lesson
def test_its_links_lead_to_files_in_a_working_copy(name):
    prose = re.sub(r"(?s)```.*?```|`[^`]*`", "", "\n".join(sources(name, "markdown")))
    for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", prose):
        assert (NOTEBOOKS / target).is_file() and ".." not in target, target


@each_lesson
def test_it_sets_each_of_its_exercises_once_as_the_current_starter(name):
    cells = [text for text in sources(name, "code") if text.lstrip().startswith("%%exercise")]
    assert sorted(cells) == sorted(exercise.cell for exercise in course.exercises(name))


@each_lesson
def test_each_task_can_be_read_above_its_cell(name):
    assert LESSONS[name] == refreshed(LESSONS[name]), "Run tests/support/exercise_cells.py."


@each_lesson
def test_its_recordings_exist_and_come_from_a_real_gpu(name):
    code = "\n".join(sources(name, "code"))
    for recording in re.findall(r'(?:recorded=|load_sweep\()"(\w+)"', code):
        assert (NOTEBOOKS / "recorded" / f"{recording}.json").is_file(), recording
        sweep = gl.load_sweep(recording)
        assert sweep.best and not sweep.is_software, recording
