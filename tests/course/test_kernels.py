"""Whose kernel runs in later cells, and coming back to a lesson in the middle."""

import json
import os
import runpy
import subprocess
import sys

import numpy as np
import pytest
from classroom import HOMEWORK, answer, forget_own_exercises, notebook, write
from IPython.core.interactiveshell import InteractiveShell

import gpulab as gl
from gpulab import course
from gpulab.cli import main
from gpulab.course import display, session
from gpulab.course.workspace import JUPYTER_DATA
from gpulab.display.listing import source_html

START = JUPYTER_DATA / "kernels" / "python3" / "start.py"
FORWARD, BACKWARD = course.find("swish_forward"), course.find("swish_backward")
WRONG = BACKWARD.solution.replace("dy[i]", "1.0")
ENDLESS = BACKWARD.solution.replace("let i = id.x;", "let i = id.x; while (p.n > 0u) {}")


def forget_answers():
    session.passed_here.clear()
    session.tried_here.clear()


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs a cell as a freshly started kernel would, and returns what gpulab shows under it."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("JPY_SESSION_NAME", raising=False)
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # A shell replaces it.
    shell, shown = InteractiveShell(), []
    monkeypatch.setattr("IPython.get_ipython", lambda: shell)
    monkeypatch.setattr(display, "show", lambda text, page: shown.append(page))
    runpy.run_path(str(START))["prepare"](shell)
    forget_answers()

    def run(cell):
        shown.clear()
        run.result = shell.run_cell(cell, store_history=True)
        return "".join(shown)

    yield run
    forget_answers()
    forget_own_exercises()


def swish(backward):
    class Swish(gl.CustomOp):
        source = course.kernel("swish_forward").source

        def backward(self, saved, grad):
            (x,) = saved
            return backward(x, grad, gl.empty(x.shape), n=x.size, beta=self.beta)

    return Swish(beta=1.5)


def test_the_page_says_whose_kernel_runs_and_why(run, tmp_path):
    ask = "import gpulab as gl; gl.course.kernel('swish_backward');"
    assert "solution runs here" in run(ask) and "no notebook" in run(ask)
    write(tmp_path, {"12.ipynb": notebook(BACKWARD.cell)})
    assert "solution runs here" in run(ask) and "not solved yet" in run(ask)
    run(answer(BACKWARD.name, WRONG))
    assert "solution runs here" in run(ask) and "does not pass. Wrong values" in run(ask)
    run(answer(BACKWARD.name))
    assert "your kernel runs here (from this notebook)" in run(ask)
    run(answer(BACKWARD.name, WRONG))
    assert "not the answer that you last ran" in run(ask)
    forget_answers()
    write(tmp_path, {"12.ipynb": notebook(answer(BACKWARD.name))})
    assert "your kernel runs here (saved in 12.ipynb, cell 1)" in run(ask)


def test_a_script_hears_of_a_stand_in(tmp_path, capsys):
    forget_answers()
    assert course.kernel("ramp", tmp_path).is_solution
    assert "solution runs here" in capsys.readouterr().err


def test_a_stand_ins_source_is_never_shown(run):
    op, x = swish(course.kernel("swish_backward")), gl.randn(9, requires_grad=True)

    def both_ways(scale=1):
        y = op(x)
        y.backward(gl.ones(9))
        return y

    report = gl.check(both_ways, trace=True)
    view = gl.explore(both_ways, {"scale": [1]}, timing=False).set(scale=1)
    listed = "".join(source_html(name, source) for source, name in view.sources.items())
    for page in (repr(report), report._repr_html_(), view.source, listed):
        assert "sigmoid" not in page and "clamp" not in page
    assert "stands in for your swish_forward" in report._repr_html_()
    assert "stands in for your swish_forward" in listed


def test_a_hidden_source_is_not_quoted_in_a_finding(run):
    x, stand_in = gl.zeros(3), course.kernel("swish_forward")
    report = gl.check(lambda: stand_in(x, gl.zeros(3), n=4, beta=1.0))
    assert report.findings and "x[i]" not in repr(report) + report._repr_html_()


@pytest.mark.parametrize(("source", "words"), [(WRONG, "is wrong at"), (ENDLESS, "gave nan")])
def test_gradcheck_catches_a_wrong_attempt_in_the_simulator(run, source, words):
    run(answer(BACKWARD.name, source))
    with pytest.raises(gl.Error, match=words):
        gl.gradcheck(swish(course.attempt(BACKWARD.name)), gl.randn(5, seed=1))


@pytest.mark.parametrize("source", [BACKWARD.starter, "nonsense"])
def test_there_is_no_attempt_that_cannot_run(run, source):
    run(answer(BACKWARD.name, source))
    assert course.attempt(BACKWARD.name) is None


def reordered(source):
    for old, new in [("0", "x"), ("2", "0"), ("1", "7"), ("x", "2")]:
        source = source.replace(f"@binding({old})", f"@binding({new})")
    return source


def two_each(source):
    """Half as many threads take two elements each, and their grid lies along y."""
    source = source.replace("let i = id.x;", "for (var k = 0u; k < 2u; k++) { let i = 2u * t + k;")
    header = "@builtin(global_invocation_id) id: vec3u) {"
    source = source.replace(header, f"{header} let t = id.y * 64u + id.x;")
    return f"// @workgroups 1, ceil(n / 128)\n{source}}}"


WAYS = {
    "bindings": reordered,
    "grid": two_each,
    "all writable": lambda source: source.replace("storage, read>", "storage, read_write>"),
    "square": lambda source: (
        "// @workgroups ceil(n / 64)\n"
        + source.replace("size(64)", "size(8, 8)").replace(
            "let i = id.x;", "let i = id.x * 8u + id.y;"
        )
    ),
}


@pytest.mark.parametrize("way", WAYS)
def test_any_passing_answer_works_in_a_custom_op(run, rng, way):
    for exercise in (FORWARD, BACKWARD):
        assert "✓ Passed" in run(answer(exercise.name, WAYS[way](exercise.solution)))
    values, upstream = rng.normal(size=(2, 3, 301))
    x = gl.tensor(values, requires_grad=True)
    y = swish(course.kernel(BACKWARD.name))(x)
    y.backward(gl.tensor(upstream))
    s = 1 / (1 + np.exp(-1.5 * values))
    np.testing.assert_allclose(y.numpy(), values * s, atol=1e-5)
    np.testing.assert_allclose(x.grad, upstream * s * (1 + 1.5 * values * (1 - s)), atol=1e-4)


# Coming back

DOUBLE = f"%%wgsl double\n{course.find('to_celsius').solution}"
LESSON = [
    "%load_ext gpulab\nimport numpy as np\nfrom math import pi",
    "def helper():\n    local = 1\n\nrows, (cols, _) = 1, (2, 3)",
    DOUBLE,
    course.find("ramp").cell,
    "pass",
    "below = 1",
]


def test_starting_the_kernel_imports_nothing_of_ours():
    script = f"""
import runpy, sys
from IPython.core.interactiveshell import InteractiveShell
runpy.run_path({str(START)!r})["prepare"](shell := InteractiveShell())
shell.run_cell("1 + 1")
assert not {{"gpulab", "wgpu", "numpy"}} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_cells_work_with_none_run_first(run, capsys):
    assert "Not solved yet" in run(course.find("ramp").cell)
    run(DOUBLE)
    run("assert double.name == 'double'")
    assert run.result.success
    run("%load_ext gpulab")
    assert "already loaded" not in capsys.readouterr().out


@pytest.mark.parametrize("is_loaded", [False, True])
def test_a_name_from_a_cell_above_is_explained_and_a_typo_is_not(run, tmp_path, is_loaded):
    uses = ["np.ones(1)", "pi", "helper()", "cols", "double", "ramp", "nq", "local", "below"]
    write(tmp_path, {"1.ipynb": notebook(*LESSON[:5], *uses, LESSON[5]), "2.ipynb": notebook()})
    if is_loaded:
        run(course.find("mirror").cell)
        run("%load_ext gpulab")
    counts = [run(cell).count("has not been run since") for cell in uses]
    assert counts == [1, 1, 1, 1, 1, 0, 0, 0, 0]
    assert "is run and passes" in run("ramp")
    run(LESSON[1])
    run("del cols")
    assert not run("cols") and not run("1 / 0") and not run("")


def test_an_unsaved_cell_and_a_setting_of_wgsl_are_explained_too(run, tmp_path, monkeypatch):
    write(tmp_path, {"1.ipynb": notebook(*LESSON), "2.ipynb": notebook()})
    monkeypatch.setenv("JPY_SESSION_NAME", str(tmp_path / "1.ipynb"))
    assert "cell above" in run("rows + 1")
    assert "cell above" in run("%%wgsl k wg=rows*2\n;")


def test_the_starter_can_be_had_back(run):
    shown = run(f"%%exercise {BACKWARD.name} --no-solution\nlost")
    assert f"%%exercise {BACKWARD.name} --no-solution\nstruct" in shown
    assert "Your code here" in shown and "clamp(" not in shown


def test_a_cell_that_was_deleted_can_be_had_back(run):
    run("%exercise ramp")
    run("get_ipython().rl_next_input")
    assert run.result.result == course.find("ramp").cell


def test_an_instructors_exercise_needs_no_cell_run_first(run, tmp_path):
    write(tmp_path, {"mine/hw.py": HOMEWORK.encode()})
    assert main(["release", ".", "--lessons", "none", "--exercises", "mine/hw.py"]) == 0
    forget_own_exercises()
    cell = json.loads((tmp_path / "hw.ipynb").read_bytes())["cells"][-1]
    assert "Not solved yet" in run("".join(cell["source"]))


def test_progress_stands_alone_and_marks_what_is_not_saved(run, tmp_path):
    def progress():
        run("gl.course.progress()")
        return run.result.result

    lesson = write(tmp_path, {"12.ipynb": notebook(FORWARD.cell, BACKWARD.cell)}) / "12.ipynb"
    os.utime(lesson, (0, 0))
    run(answer(FORWARD.name))
    run(answer(BACKWARD.name))
    run(answer(BACKWARD.name, WRONG))
    forget_answers()  # The list is in another notebook, with a process of its own.
    assert (progress().passed, progress().unsaved) == (0, [FORWARD.name])
    assert "swish_forward (not saved yet)" in progress()._repr_html_()
    lesson.write_bytes(notebook(answer(FORWARD.name), BACKWARD.cell))
    assert (progress().passed, progress().unsaved) == (1, [])
