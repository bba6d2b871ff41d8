"""Each lesson, run from a working copy by a student who has solved every exercise.

The two lessons that download a model have tests of their own.
"""

import re
from copy import deepcopy
from functools import cache
from html import unescape
from pathlib import Path
from types import SimpleNamespace

import nbformat
import plot_contrast
import pytest
from gallery import VIEW, gallery, pictured
from legibility import set_theme, worst_contrast
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError
from nbconvert import HTMLExporter

from gpulab import course
from gpulab.course.grading.assignment import course_lessons
from gpulab.course.workspace import Workspace

LESSONS = [name for name in course_lessons() if name not in ("14_gpt2", "21_chat_model")]
MOST_BYTES = 1.5e9
# getrusage would not do: its peak carries over from the process that started the kernel.
PRINT_STATUS = "print(open('/proc/self/status').read())"
WATCH_PLOTS = f"""import runpy
_faint = runpy.run_path({plot_contrast.__file__!r})["watch"]()"""


@pytest.fixture(scope="module", params=LESSONS)
def lesson(request, tmp_path_factory):
    return run_lesson(request.param, tmp_path_factory.getbasetemp())


@cache
def run_lesson(name, scratch):
    """The lesson after it has run, its kernel's peak memory, and the run of its widget script."""
    folder = scratch / name / "mes leçons"
    Workspace(folder).fill()
    notebook = nbformat.read(folder / f"{name}.ipynb", 4)
    solved = {e.cell: f"%%exercise {e.name}\n{e.solution}" for e in course.exercises()}
    # Lessons look for answers in the other notebooks too.
    for path in folder.glob("*.ipynb"):
        saved = notebook if path.stem == name else nbformat.read(path, 4)
        for cell in saved.cells:
            cell.source = solved.get(cell.source, cell.source)
        nbformat.write(saved, path)

    scripts = (Path(__file__).parent / "widgets" / f"{stem}.py" for stem in ("larger", name))
    script = "\n".join(file.read_text("utf-8") for file in scripts)
    texts = WATCH_PLOTS, PRINT_STATUS, script, "print(*_faint.items(), end='')"
    watch, status, widgets, faint = map(nbformat.v4.new_code_cell, texts)
    notebook.cells = [watch, *notebook.cells, status]
    client = NotebookClient(notebook, timeout=600, resources={"metadata": {"path": folder}})
    failure = None
    with client.setup_kernel(cleanup_kc=True):
        client.execute(cleanup_kc=False)
        as_run = deepcopy(notebook)  # With the widgets' state, before the script moves them.
        notebook.cells += [widgets, faint]
        try:
            client.execute_cell(widgets, len(notebook.cells) - 2)
        except CellExecutionError as error:
            failure = str(error)
        client.execute_cell(faint, len(notebook.cells) - 1)
    as_run.cells = as_run.cells[1:-1]
    return SimpleNamespace(
        name=name,
        notebook=as_run,
        peak=1024 * int(re.search(r"VmHWM:\s*(\d+) kB", printed(status, "stdout"))[1]),
        widget_failure=failure,
        faint_texts=printed(faint, "stdout"),
    )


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
    for text in verdicts:
        is_simulated = course.find(text.partition(":")[0]).missing_features
        assert ("cannot be launched here" if is_simulated else "is now your Kernel") in text


def test_no_cell_warns(lesson):
    stderr = "".join(printed(cell, "stderr") for cell in lesson.notebook.cells)
    assert "Warning" not in stderr


def test_its_widgets_show_what_they_should(lesson):
    assert lesson.widget_failure is None, lesson.widget_failure


def test_text_in_its_pictures_has_a_contrast_of_4_5(lesson):
    assert not lesson.faint_texts


def test_it_fits_in_memory(lesson):
    print(f"\n{lesson.name} peaks at {lesson.peak / 1e6:.0f} MB")
    assert lesson.peak < MOST_BYTES


def test_an_export_holds_a_picture_of_each_widget(lesson):
    """A notebook that JupyterLab has saved holds no widget state, so neither does this one."""
    notebook = deepcopy(lesson.notebook)
    notebook.metadata.pop("widgets", None)
    assert pictured(notebook)
    page = unescape(HTMLExporter().from_notebook_node(notebook)[0])
    for data in pictured(notebook).values():
        pictures = re.findall(r"data:image/png;base64,([^\"']+)", data["text/html"])
        pictures += re.findall("__global__", data["text/html"])  # Code is its own picture.
        assert pictures and all(picture in page for picture in pictures), data["text/plain"]
    widgets = [data for cell in notebook.cells for data in displayed(cell) if VIEW in data]
    assert page.count("gpulab-saved") == len(widgets)  # Each says how to bring it to life.


def test_every_widget_fits_a_laptop_and_can_be_read_in_both_themes(tmp_path, tmp_path_factory):
    scratch = tmp_path_factory.getbasetemp()
    notebooks = {name: run_lesson(name, scratch).notebook for name in LESSONS}
    faults = []
    with gallery(tmp_path, notebooks) as (page, widgets):
        assert len(widgets) > len(LESSONS)
        room = page.locator(".jp-WindowedPanel-outer").bounding_box()["height"]
        for theme in ("JupyterLab Light", "JupyterLab Dark"):
            set_theme(page, theme)
            for name, widget in widgets.items():
                height, (contrast, text) = widget.bounding_box()["height"], worst_contrast(widget)
                if height > room:
                    faults.append(f"{theme}, {name}: {height:.0f} pixels high, in {room:.0f}")
                if contrast < 4.5:
                    faults.append(f"{theme}, {name}: {text!r} has a contrast of {contrast:.2f}")
    assert not faults, "\n".join(faults)
