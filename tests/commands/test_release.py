"""`gpulab release`: the lessons, and an instructor's exercises without their solutions."""

import re

import nbformat
import pytest
from classroom import HOMEWORK, forget_own_exercises, write

from gpulab import course
from gpulab.cli import main
from gpulab.course.cells import NO_SOLUTION
from gpulab.course.grading.assignment import choose, course_lessons
from gpulab.errors import ArgumentError
from gpulab.paths import NOTEBOOKS

SECRET = "p.slope * value"
SHADER = re.search(r'"""(.*)"""', HOMEWORK, re.DOTALL)[1]


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    forget_own_exercises()


def release(folder, *flags):
    """The released notebooks' cells, by name."""
    assert main(["release", str(folder), *flags]) == 0
    notebooks = {path.stem: nbformat.read(path, 4) for path in sorted(folder.glob("*.ipynb"))}
    for notebook in notebooks.values():
        nbformat.validate(notebook)
    return {name: [cell.source for cell in each.cells] for name, each in notebooks.items()}


def with_shader(expression):
    return "from pathlib import Path\n" + HOMEWORK.replace(f'"""{SHADER}"""', expression)


def test_by_default_it_is_the_whole_course(tmp_path):
    released = release(tmp_path / "out")
    assert list(released) == course_lessons()
    for name, cells in released.items():
        assert cells == [c.source for c in nbformat.read(NOTEBOOKS / f"{name}.ipynb", 4).cells]


def test_no_solutions_marks_every_exercise_and_changes_nothing_else(tmp_path):
    plain, marked = release(tmp_path / "a"), release(tmp_path / "b", "--no-solutions")
    for exercise in course.exercises():
        at = plain[exercise.lesson].index(exercise.cell)
        plain[exercise.lesson][at] = exercise.cell.replace("\n", f" {NO_SOLUTION}\n", 1)
    assert marked == plain


def test_links_lead_only_to_lessons_that_were_released(tmp_path):
    released = release(tmp_path / "out", "--lessons", "0", "coalescing")
    links = {name: re.findall(r"\(<?(\w+)\.ipynb", "".join(c)) for name, c in released.items()}
    assert links["00_welcome"][-1] == "04_coalescing"
    assert {*links["00_welcome"], *links["04_coalescing"]} <= set(released)
    assert "Next:" not in released["04_coalescing"][-1]


@pytest.mark.parametrize(
    ("wishes", "numbers"),
    [
        (["3", "01"], [1, 3]),
        (["1-3,7"], [1, 2, 3, 7]),
        (["notebooks/04_coalescing.ipynb", "GPT2"], [4, 14]),
        (["none"], []),
    ],
)
def test_lessons_go_by_number_range_or_name(wishes, numbers):
    chosen = choose(wishes, [])
    assert [int(lesson[:2]) for lesson in chosen.lessons] == numbers
    assert {exercise.lesson for exercise in chosen.exercises} == set(chosen.lessons)


@pytest.mark.parametrize("wish", ["99", "3-1", "1-99", "matmul", "quantum"])
def test_a_lesson_that_is_unknown_or_ambiguous_is_refused(wish):
    with pytest.raises(ArgumentError, match="07_tiled_matmul"):
        choose([wish], [])


OWN = {
    "inline": {"hw.py": HOMEWORK.encode()},
    "windows": {"hw.py": HOMEWORK.replace("\n", "\r\n").encode("utf-16")},
    "shader file": {
        "hw.py": with_shader('Path(__file__).parent / "wgsl/a.wgsl"').encode(),
        "wgsl/a.wgsl": SHADER.encode(),
    },
}


@pytest.mark.parametrize("files", OWN.values(), ids=OWN)
def test_own_exercises_go_out_without_their_solutions(tmp_path, files):
    (original,) = course.load(write(tmp_path / "mine", files) / "hw.py")
    out = tmp_path / "out"
    released = release(out, "--exercises", "mine/hw.py", "--lessons", "none")
    assert released["hw"][-2:] == [original.task_cell, original.cell]
    assert not any(SECRET in path.read_text("utf-8") for path in out.rglob("*.*"))
    (copy,) = course.load(out / "hw.py")
    assert copy.solution is None
    assert copy.judge(original.solution).passed


def test_an_own_exercise_can_join_a_lesson(tmp_path):
    text = HOMEWORK.replace('threads="n",', 'threads="n", lesson="01_threads",')
    write(tmp_path, {"hw.py": text.encode()})
    released = release(tmp_path / "out", "--exercises", "hw.py", "--lessons", "0-2")
    loaders = [name for name, cells in released.items() if "load('hw.py')" in "".join(cells)]
    assert loaders == ["00_welcome", "01_threads"]  # The welcome lists every exercise.
    assert any(
        cell.endswith("load('hw.py')\ngl.course.progress()") for cell in released["00_welcome"]
    )
    cells = released["01_threads"]
    assert cells[cells.index(course.find("leaky_relu").cell) + 1].startswith("## Summary")


REFUSED = {
    "solution does not pass": HOMEWORK.replace(SECRET, "value"),
    "starter passes already": re.sub(r"(?m)^#.*", "", HOMEWORK),
    "zeros in `y` would be right": HOMEWORK.replace('threads="n",', 'threads="n", atol=100,'),
    "would still get the solution": with_shader(repr(SHADER)),
    "would not load": HOMEWORK + "open('data.txt').close()",
    "is called ramp": HOMEWORK.replace('"leaky_relu"', '"ramp"'),
    "is called total": HOMEWORK.replace('"leaky_relu"', '"total"'),
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_faulty_exercise_is_not_released(tmp_path, capsys, message):
    write(tmp_path, {"hw.py": REFUSED[message].encode(), "data.txt": b""})
    assert main(["release", "out", "--exercises", "hw.py"]) == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_nothing_is_overwritten(tmp_path, capsys):
    assert release(tmp_path / "out", "--lessons", "0") == release(
        tmp_path / "out", "--lessons", "0"
    )
    write(tmp_path, {"hw.py": HOMEWORK.encode()})
    assert main(["release", ".", "--exercises", "hw.py"]) == 1
    assert "hw.py exists and differs" in capsys.readouterr().err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["hw.py", "out"]
    assert (tmp_path / "hw.py").read_bytes() == HOMEWORK.encode()


def test_the_lab_adds_no_lessons_to_a_release(tmp_path):
    assert main(["release", str(tmp_path / "week"), "--lessons", "1"]) == 0
    assert main(["lab", str(tmp_path / "week"), "--copy-only"]) == 0
    assert [path.name for path in (tmp_path / "week").glob("*.ipynb")] == ["01_threads.ipynb"]
