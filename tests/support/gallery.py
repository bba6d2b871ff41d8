"""The widgets of notebooks that ran elsewhere, gathered on one page of JupyterLab."""

import re
from contextlib import contextmanager
from copy import deepcopy

import nbformat
from jupyter_lab import browsing, open_lesson, serving, write_lesson
from nbformat.sign import NotebookNotary
from playwright.sync_api import expect

VIEW = "application/vnd.jupyter.widget-view+json"
STATE = "application/vnd.jupyter.widget-state+json"


def pictured(notebook):
    """The widgets that show a picture, by cell. A folded viewer and a timing button do not."""
    return {
        at: output.data
        for at, cell in enumerate(notebook.cells)
        for output in cell.get("outputs", [])
        if VIEW in output.get("data", {})
        and output.data["text/plain"].partition("(")[0] not in ("", "AnswerTimer")
    }


def _needed(state, model):
    """The state of a model, and of all that it holds."""
    needed = {model: deepcopy(state[model])}
    for held in re.findall(r"IPY_MODEL_(\w+)", str(state[model])):
        needed |= _needed(state, held)
    return needed


@contextmanager
def gallery(home, notebooks):
    """The page, and each widget on it by name. ipywidgets builds them from their saved state."""
    outputs, state = {}, {}
    for name, notebook in notebooks.items():
        for at, data in pictured(notebook).items():
            outputs[f"{name} cell {at}"] = data[VIEW]
            state |= _needed(notebook.metadata.widgets[STATE]["state"], data[VIEW]["model_id"])
    for model in state.values():
        model["state"].pop("still", None)  # Or it would turn into its picture once a kernel starts.
    write_lesson(home, "gallery", [f"# {name}" for name in outputs])
    whole = nbformat.read(path := home / "lessons/gallery.ipynb", 4)
    for cell, view in zip(whole.cells, outputs.values(), strict=True):
        cell.outputs = [nbformat.v4.new_output("display_data", {VIEW: view})]
    whole.metadata.widgets = {STATE: {"version_major": 2, "version_minor": 0, "state": state}}
    nbformat.write(whole, path)
    (home / "data").mkdir(exist_ok=True)
    NotebookNotary(data_dir=str(home / "data")).sign(nbformat.read(path, 4))
    with serving(home, "gallery") as address, browsing() as page:
        shown = page.locator(".jp-OutputArea-output")
        built = shown.filter(has=page.locator(".widget-vbox, .gpulab-access"))
        for tries_left in (2, 1, 0):  # On a busy machine, ipywidgets may give up on a model.
            open_lesson(page, address)
            try:
                expect(built).to_have_count(len(outputs), timeout=40_000)
                break
            except AssertionError:
                if not tries_left:
                    raise
        # ipywidgets marks each widget that has no kernel with an icon, which takes room.
        page.add_style_tag(content=".jupyter-widgets-disconnected::before { display: none }")
        yield page, {name: shown.nth(at) for at, name in enumerate(outputs)}
