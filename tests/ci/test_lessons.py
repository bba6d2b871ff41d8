"""Each lesson, run from a working copy by a student who has solved every exercise.

The GPT-2 lesson, with its download and its size, has a test of its own.
"""

import re
from html import unescape
from pathlib import Path
from types import SimpleNamespace

import nbformat
import pytest
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError
from nbconvert import HTMLExporter

from gpulab import course
from gpulab.course.grading.assignment import course_lessons
from gpulab.course.workspace import Workspace

LESSONS = [name for name in course_lessons() if name != "14_gpt2"]
MOST_BYTES = 1.5e9
WIDGET = "application/vnd.jupyter.widget-view+json"
# getrusage would not do: its peak carries over from the process that started the kernel.
PRINT_STATUS = "print(open('/proc/self/status').read())"


@pytest.fixture(scope="module", params=LESSONS)
def lesson(request, tmp_path_factory):
    """The lesson after it has run, its kernel's peak memory, and the run of its widget script."""
    name, folder = request.param, tmp_path_factory.mktemp("lab") / "mes leçons"
    Workspace(folder).fill()
    notebook = nbformat.read(folder / f"{name}.ipynb", 4)
    solved = {e.cell: f"%%exercise {e.name}\n{e.solution}" for e in course.exercises()}
    # Lessons look for answers in the other notebooks too.
    for path in folder.glob("*.ipynb"):
        saved = notebook if path.stem == name else nbformat.read(path, 4)
        for cell in saved.cells:
            cell.source = solved.get(cell.source, cell.source)
        nbformat.write(saved, path)

    script = (Path(__file__).parent / "widgets" / f"{name}.py").read_text("utf-8")
    status, widgets = (nbformat.v4.new_code_cell(text) for text in (PRINT_STATUS, script))
    notebook.cells += [status, widgets]
    failure = None
    try:
        NotebookClient(notebook, timeout=600, resources={"metadata": {"path": folder}}).execute()
    except CellExecutionError as error:
        if not status.outputs:
            raise
        failure = str(error)
    del notebook.cells[-2:]
    peak = 1024 * int(re.search(r"VmHWM:\s*(\d+) kB", printed(status, "stdout"))[1])
    return SimpleNamespace(name=name, notebook=notebook, peak=peak, widget_failure=failure)


def printed(cell, stream):
    return "".join(
        output.text for output in cell.get("outputs", []) if output.get("name") == stream
    )


def displayed(cell):
    return [output.data for output in cell.get("outputs", []) if "data" in output]


def test_every_solution_passes_and_is_right_on_the_adapter(lesson):
    cells = [cell for cell in lesson.notebook.cells if cell.source.startswith("%%exercise")]
    verdicts = [displayed(cell)[0]["text/plain"] for cell in cells]
    expected = [f"{exercise.name}: passed" for exercise in course.exercises(lesson.name)]
    assert sorted(text.partition("\n")[0] for text in verdicts) == sorted(expected)
    assert all("is now your Kernel" in text for text in verdicts)


def test_no_cell_warns(lesson):
    stderr = "".join(printed(cell, "stderr") for cell in lesson.notebook.cells)
    assert "Warning" not in stderr


def test_its_widgets_show_what_they_should(lesson):
    assert lesson.widget_failure is None, lesson.widget_failure


def test_it_fits_in_memory(lesson):
    print(f"\n{lesson.name} peaks at {lesson.peak / 1e6:.0f} MB")
    assert lesson.peak < MOST_BYTES


def test_an_export_holds_a_picture_of_each_widget(lesson):
    """A notebook that JupyterLab has saved holds no widget state, so neither does this one."""
    notebook = nbformat.from_dict(lesson.notebook)
    notebook.metadata.pop("widgets", None)
    widgets = [data for cell in notebook.cells for data in displayed(cell) if WIDGET in data]
    assert widgets
    page = unescape(HTMLExporter().from_notebook_node(notebook)[0])
    for data in widgets:
        pictures = re.findall(r"data:image/png;base64,([^\"']+)", data.get("text/html", ""))
        pictures = pictures or [data.get("image/png")]
        assert all(picture and picture.strip() in page for picture in pictures), data["text/plain"]
