"""A student's second day, in a real browser: resuming a lesson, and whose kernel runs in it."""

import subprocess
import sys

import pytest
from classroom import answer, notebook, write
from exercise_answers import WRONG, edited
from jupyter_lab import (
    browsing,
    cell_with,
    choose,
    open_lesson,
    run_answer,
    run_cell,
    save,
    serving,
)
from playwright.sync_api import expect

from gpulab import course

FORWARD, BACKWARD = course.find("swish_forward"), course.find("swish_backward")
PHONE = {"width": 360, "height": 740}


@pytest.fixture(scope="module")
def lesson(tmp_path_factory):
    """Lesson 12 under a new server, after one answer was saved under the old one."""
    home = tmp_path_factory.mktemp("second-day")
    with browsing() as page:
        with serving(home, "12_autograd") as address:
            open_lesson(page, address)
            expect(run_answer(page, FORWARD.name, FORWARD.solution)).to_contain_text("✓ Passed")
            save(page)
            page.goto("about:blank")
        with serving(home, "12_autograd") as address:
            open_lesson(page, address)
            yield page


def test_a_lesson_resumes_in_the_middle(lesson):
    expect(lesson.locator("blockquote", has_text=BACKWARD.title)).to_be_visible()
    expect(cell_with(lesson, f"%%exercise {FORWARD.name}")).to_contain_text("✓ Passed")
    expect(run_cell(lesson, "loss.backward()")).to_contain_text("loss is defined in a cell above")

    output = run_answer(lesson, "bias_backward", course.find("bias_backward").solution)
    expect(output).to_contain_text("✓ Passed")
    output.get_by_text("Get the starter back").click()
    output.get_by_text("%%exercise bias_backward").click()
    assert lesson.evaluate("getSelection().toString()").strip() == course.find("bias_backward").cell


def test_gradcheck_catches_a_wrong_backward_and_nothing_praises_it(lesson):
    wrong = BACKWARD.solution.replace("dy[i]", "1.0")
    expect(run_answer(lesson, BACKWARD.name, wrong)).to_contain_text("Does not pass")
    cell_with(lesson, "upstream = gl.tensor(").locator(".cm-content").click()
    choose(lesson, "Run", "notebook:run-all-above")

    joined = cell_with(lesson, "class Swish(")
    expect(joined).to_contain_text("swish_forward: your kernel runs here")
    expect(joined).to_contain_text("swish_backward: the course's solution runs here")
    caught = cell_with(lesson, "gl.course.attempt(").locator(".jp-OutputArea")
    expect(caught).to_contain_text("gradcheck catches your swish_backward. The gradient")
    widget = cell_with(lesson, "gl.explore(").locator(".jp-OutputArea")
    expect(widget).to_contain_text("stands in for your swish_backward")
    assert "your kernels" not in widget.text_content() and "dy[i]" not in widget.text_content()


def test_a_feedback_page_fits_a_phone(lesson, tmp_path):
    names = ["to_celsius", "row_sum", "matmul_tiled", "tile_transpose"]
    cells = [answer(name, edited(name, WRONG[name][0][1:])) for name in names]
    write(tmp_path, {f"class/{'long_name_' * 8}.ipynb": notebook(*cells, answer("ramp"))})
    command = [sys.executable, "-m", "gpulab", "grade", "class", "--csv", "g.csv", "--jobs", "1"]
    subprocess.run(command, cwd=tmp_path, check=True)
    page = lesson.context.browser.new_page(viewport=PHONE)
    page.goto(next(tmp_path.glob("g_feedback/*.html")).as_uri())
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
