"""The `gpulab` command: dispatch, the working copy of the lessons, and the doctor."""

import functools
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import gpulab as gl
from gpulab import cli
from gpulab.commands import doctor
from gpulab.commands import lab as command
from gpulab.course.workspace import Workspace
from gpulab.drivers.adapters import list_adapters
from gpulab.errors import DeviceError
from gpulab.paths import NOTEBOOKS
from gpulab.runtime.encoder import Encoder

COURSE = ["00_welcome.ipynb", "01_grid.ipynb", "10_grid_again.ipynb", "data/é t.txt"]


@pytest.fixture
def course(tmp_path, monkeypatch):
    """A small course in place of the real one. Each file holds its own name."""
    source = tmp_path / "course"
    for name in [*COURSE, ".ipynb_checkpoints/00_welcome-checkpoint.ipynb", "__pycache__/a.pyc"]:
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).write_bytes(name.encode())
    monkeypatch.setattr(command, "Workspace", functools.partial(Workspace, source=source))
    return source


@pytest.fixture
def mine(tmp_path, course):
    """A student's copy, in which they have worked on lesson 1."""
    folder = tmp_path / "mes leçons" / "gpu"
    assert lab(folder, "--copy-only") == 0
    (folder / "01_grid.ipynb").write_text("my work")
    return folder


def lab(*arguments):
    return cli.main(["lab", *map(str, arguments)])


def contents(folder):
    files = (path for path in folder.rglob("[!.]*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes().decode() for path in files}


@pytest.mark.parametrize("name", cli.COMMANDS)
def test_every_command_has_help(name, capsys):
    with pytest.raises(SystemExit, match="0"):
        cli.main([name, "--help"])
    assert f"usage: gpulab {name}" in capsys.readouterr().out


def test_the_overview_lists_every_command_and_loads_none():
    command_line = [sys.executable, "-v", "-m", "gpulab"]
    done = subprocess.run(command_line, capture_output=True, text=True, check=True)
    assert "import 'gpulab.cli'" in done.stderr
    for name, (module, _) in cli.COMMANDS.items():
        assert name in done.stdout and f"import '{module}'" not in done.stderr


@pytest.mark.parametrize("arguments", [["nonsense"], ["doctor", "--nonsense"]])
def test_unknown_arguments_are_refused(arguments, capsys):
    with pytest.raises(SystemExit, match="2"):
        cli.main(arguments)
    assert "nonsense" in capsys.readouterr().err


def test_the_first_lesson_exists():
    assert (NOTEBOOKS / command.FIRST_LESSON).is_file()


def test_rerunning_and_upgrading_add_files_and_overwrite_none(course, mine, capsys):
    (course / "01_grid.ipynb").write_text("revised")
    (course / "00_welcome.ipynb").write_text("revised")
    (course / "11_new.ipynb").write_text("11_new.ipynb")
    (mine / "10_grid_again.ipynb").unlink()
    assert lab(mine, "--copy-only") == 0
    originals = {name: name for name in [*COURSE, "11_new.ipynb"]}
    assert contents(mine) == originals | {"01_grid.ipynb": "my work"}
    assert "your copy: 00_welcome.ipynb, 01_grid.ipynb." in capsys.readouterr().out


def test_opening_the_courses_own_folder_adds_nothing_to_it(course):
    before = sorted(course.iterdir())
    assert lab(course, "--copy-only") == 0
    assert sorted(course.iterdir()) == before


def test_a_students_own_edit_is_not_called_a_revision(course, mine):
    assert Workspace(mine, course).revised() == []


@pytest.mark.parametrize("record", ["", "{", "[]", '{"version": 1, "copied": 3}', '{"version": 9}'])
def test_a_damaged_record_loses_nothing(mine, record):
    (mine / ".gpulab.json").write_text(record)
    before = contents(mine)
    (mine / "00_welcome.ipynb").unlink()
    assert lab(mine, "--copy-only") == 0
    assert contents(mine) == before


@pytest.mark.parametrize("lesson", ["1", "01", "01_grid", "01_GRID.ipynb", "gpu/01_grid.ipynb"])
def test_restoring_keeps_every_backup(course, mine, lesson):
    (course / "01_grid.ipynb").write_text("revised")
    assert lab(mine, "--restore", lesson) == 0
    (mine / "01_grid.ipynb").write_text("more work")
    assert lab(mine, "--restore", lesson) == 0
    assert (mine / "01_grid.ipynb").read_text() == "revised"
    backups = {"01_grid.1.ipynb": "my work", "01_grid.2.ipynb": "more work"}
    assert contents(mine / "backups") == backups
    assert Workspace(mine, course).revised() == []


@pytest.mark.parametrize("name", ["typo", "."])
def test_restoring_refuses_a_folder_that_holds_no_lessons(mine, name, capsys):
    assert lab(mine.parent / name, "--restore", "1") == 1
    assert "holds no lessons" in capsys.readouterr().err
    assert list(mine.parent.iterdir()) == [mine]


def test_restoring_says_to_save_first(mine, capsys):
    assert lab(mine, "--restore", "1") == 0
    assert "save that first" in capsys.readouterr().out


def test_a_lesson_that_cannot_be_backed_up_is_not_restored(mine):
    (mine / "backups").touch()
    assert lab(mine, "--restore", "1") == 1
    assert (mine / "01_grid.ipynb").read_text() == "my work"


@pytest.mark.parametrize("lesson", ["grid", "7", ""])
def test_restoring_needs_exactly_one_lesson(mine, lesson, capsys):
    before = contents(mine)
    assert lab(mine, "--restore", lesson) == 1
    assert "01_grid.ipynb, 10_grid_again.ipynb" in capsys.readouterr().err
    assert contents(mine) == before


def test_twenty_first_starts_copy_each_file_once(course, tmp_path):
    with ThreadPoolExecutor(20) as pool:
        copied = pool.map(lambda _: Workspace(tmp_path / "new", course).fill(), range(20))
    assert sorted(name for names in copied for name in names) == COURSE
    assert contents(tmp_path / "new") == {name: name for name in COURSE}


def test_a_folder_that_cannot_be_written_is_a_message_not_a_traceback(mine, capsys):
    assert lab(mine / "01_grid.ipynb") == 1
    assert capsys.readouterr().err.startswith("gpulab lab: The lessons cannot be saved in")
    assert (mine / "01_grid.ipynb").read_text() == "my work"


@pytest.mark.parametrize(
    "line",
    [
        "DIR --port 9999 --no-browser",
        "--port 9999 DIR",
        "--no-browser DIR --ServerApp.port 9999",
        "--port=9999 DIR -y",
    ],
)
def test_other_flags_go_to_jupyter(course, tmp_path, monkeypatch, line):
    started = []
    monkeypatch.setattr(command.LabApp, "launch_instance", started.extend)
    monkeypatch.setattr(os, "environ", os.environ.copy())
    monkeypatch.chdir(tmp_path)
    assert lab(*line.split()) == 0
    flags = line.replace("DIR", "").split()
    assert started[-len(flags) :] == flags
    assert f"--ServerApp.root_dir={Path.cwd() / 'DIR'}" in started


def test_an_unquoted_folder_name_is_refused(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert lab("my", "lessons") == 1
    assert "Quote" in capsys.readouterr().err and not list(tmp_path.iterdir())


def test_the_doctor_lists_every_adapter_and_passes(capsys):
    assert cli.main(["doctor"]) == 0
    report = capsys.readouterr().out
    assert all(str(adapter) in report for adapter in list_adapters())
    assert "Workgroup memory" in report and "Self-test passed" in report


def test_the_doctor_names_each_part_that_gives_a_wrong_result(monkeypatch, capsys):
    """The fault is a folded grid whose later rows never run."""
    dispatch = Encoder.dispatch

    def first_row_only(encoder, pipeline, ranges, uniforms, grid):
        dispatch(encoder, pipeline, ranges, uniforms, (grid[0], 1, 1) if grid[0] > 999 else grid)

    gl.release_memory()  # Or an earlier run may have left the right values in the pool.
    monkeypatch.setattr(Encoder, "dispatch", first_row_only)
    assert cli.main(["doctor"]) == 1
    report = capsys.readouterr().out
    assert re.findall(r"  (\w[\w ,]*?) +FAILED", report) == [
        "a folded grid, by element",
        "a folded grid, by row",
    ]
    assert "Self-test FAILED" in report and re.search(r"convolution +ok", report)


def test_the_doctor_says_why_there_is_no_device(monkeypatch, capsys):
    def no_device():
        raise DeviceError("the reason")

    monkeypatch.setattr(doctor, "device", no_device)
    assert cli.main(["doctor"]) == 1
    assert "the reason" in capsys.readouterr().out
