"""Timing a passed answer beside the solution, with a page that the test speaks for."""

import pytest
from scripted_page import ScriptedPage

from gpulab import course
from gpulab.course.timing import AnswerTimer


@pytest.mark.parametrize("with_solution", [True, False])
def test_an_answer_is_timed_when_asked(with_solution):
    exercise = course.find("row_sum")
    timer = AnswerTimer(exercise, exercise.kernel(exercise.solution), with_solution)
    assert timer.button.layout.display == "none" and "No page" in timer.static().data
    page = ScriptedPage(timer.link).hello(name="Netbook")
    assert timer.button.layout.display is None and not page.jobs

    timer.button.click()
    page.answer_as_fast_as(1e9)
    assert len(page.jobs) == 1 + with_solution
    for seconds in [2e-3, 3e-3][: len(page.jobs)]:
        page.answer(seconds)
    assert "rows = 128, cols = 64" in timer.static().data.replace("=", " = ").replace("  ", " ")
    assert ("1.5 times as long as the solution" in timer.static().data) == with_solution
