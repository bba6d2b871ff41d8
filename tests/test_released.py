"""Programs written for an earlier release still run, and the files that it saved still open.

released/ holds what that release offered and wrote. Add to it, but never change what is there.
"""

import ast
import inspect
import json
import pkgutil
import re
import shutil

import pytest
from promised import LIST, code_cells, offered, parameters, released

import gpulab as gl
from gpulab import course
from gpulab.course.cells import exercise_cells, read_notebook
from gpulab.course.workspace import Workspace
from gpulab.lab import show_shader
from gpulab.paths import NOTEBOOKS, SHADERS

SAVED = LIST.parent
P = inspect.Parameter
LESSON_CODE = "\n".join(
    cell
    for folder in (SAVED / "notebooks", NOTEBOOKS)
    for lesson in sorted(folder.glob("*.ipynb"))
    for cell in code_cells(lesson)
)


def breaks(old, new):
    """Whether a call that fits the parameters `old` could fail or differ with `new`."""
    old, new = (inspect.signature(eval(f"lambda {text[1:-1]}: 0")) for text in (old, new))
    places = list(new.parameters)
    for place, before in enumerate(old.parameters.values()):
        after = new.parameters.get(before.name)
        if after is None or after.kind not in (before.kind, P.POSITIONAL_OR_KEYWORD):
            return True
        if before.kind <= P.POSITIONAL_OR_KEYWORD and places.index(before.name) != place:
            return True
        if before.default not in (P.empty, after.default):
            return True
    added = [p for name, p in new.parameters.items() if name not in old.parameters]
    return any(p.default is P.empty and "*" not in str(p) for p in added)


@pytest.mark.parametrize(
    ("new", "is_break"),
    [
        ("(x, axis=-1, *, fast=True)", False),
        ("(x=None, axis=-1, **more)", False),
        ("(x, axis=0)", True),
        ("(x, dim=-1)", True),
        ("(x, *, axis=-1)", True),
        ("(x, y=0, axis=-1)", True),
        ("(x, axis=-1, *, needed)", True),
    ],
)
def test_what_counts_as_a_break(new, is_break):
    assert breaks("(x, axis=-1)", new) == is_break


def test_every_released_name_takes_the_calls_that_it_took():
    now = {name: parameters(pkgutil.resolve_name(name)) for name in released()}
    assert [name for name, old in released().items() if old and breaks(old, now[name])] == []


def test_nothing_is_offered_by_accident():
    assert offered().keys() - released().keys() == set(), (
        "To keep them, run tests/support/promised.py."
    )


def test_every_name_has_a_docstring():
    values = {name: pkgutil.resolve_name(name) for name in offered()}
    documentable = [n for n, v in values.items() if callable(v) or isinstance(v, property)]
    assert [name for name in documentable if not inspect.getdoc(values[name])] == []


def test_every_released_shader_keeps_its_path():
    paths = (SAVED / "shaders.txt").read_text("utf-8").split()
    assert [path for path in paths if not (SHADERS / path).is_file()] == []
    named = set(re.findall(r'"((?:\w+/)+\w+)(?:\.wgsl)?"', LESSON_CODE))
    shaders = {f"{name}.wgsl" for name in named if (SHADERS / name).parent.is_dir()}
    assert shaders - set(paths) == set(), "To keep them, add them to shaders.txt."


@pytest.mark.parametrize("call", sorted(set(re.findall(r"show_shader\(.*\)", LESSON_CODE))))
def test_every_marker_in_a_lesson_still_finds_its_line(call):
    markers = {k.arg: k.value.value for k in ast.parse(call, mode="eval").body.keywords}
    first, *_, last = eval(call, {"show_shader": show_shader}).text.splitlines()
    assert markers.get("start", "") in first and markers.get("stop", "") in last


def test_every_recording_that_a_lesson_names_is_still_there():
    names = set(re.findall(r'(?:recorded=|load_sweep\()"(\w+)"', LESSON_CODE))
    assert len(names) > 20
    assert [name for name in names if not gl.load_sweep(name).rows] == []


def test_a_saved_sweep_loses_nothing(tmp_path):
    sweep = gl.load_sweep(SAVED / "sweep.json")
    assert {row.status for row in sweep.rows} == {"ok", "wrong", "illegal", "error"}
    assert sweep.best.config["mode"] == "right"
    sweep.save(tmp_path / "again.json")
    before, after = (
        json.loads(f.read_bytes()) for f in (SAVED / "sweep.json", *tmp_path.iterdir())
    )
    assert {key: after[key] for key in before} == before | {"version": after["version"]}


def test_every_saved_answer_still_has_its_exercise():
    """ci/test_exercises_thoroughly.py judges them too."""
    cells = exercise_cells(read_notebook(SAVED / "answers.ipynb"))
    assert len(cells) == 62
    for cell in cells:
        assert all(f" {name}:" in cell.source for name in course.find(cell.name).buffers), cell.name


def test_a_working_copy_remembers_what_was_copied(tmp_path):
    for folder, text in [("course", "revised"), ("mine", "my answers")]:
        (tmp_path / folder).mkdir()
        for name in ("00_same.ipynb", "01_revised.ipynb"):
            (tmp_path / folder / name).write_text("first" if "same" in name else text)
    shutil.copy(SAVED / "working_copy.json", tmp_path / "mine" / ".gpulab.json")
    assert Workspace(tmp_path / "mine", tmp_path / "course").revised() == ["01_revised.ipynb"]


def test_two_old_modules_each_keep_their_own_plot_images():
    from gpulab.lab import grid_pictures, tile_pictures

    image = grid_pictures.landscape(4, 6)
    assert grid_pictures.plot_images(x=image).axes[0].images[0].cmap.name == "gray"
    assert tile_pictures.plot_images({"x": image}).axes[0].images[0].cmap.name == "viridis"


def test_the_old_tables_of_sweeps_hold_what_they_held():
    counts = {"basics": 7, "tiles": 11, "fusion": 3, "dialects": 2}
    for module, count in counts.items():
        assert len(pkgutil.resolve_name(f"gpulab.benchmarks.sweeps.{module}:SWEEPS")) == count
