"""The scoreboard and the cell of a project. ci/test_project_scores.py tries the scores."""

from collections import defaultdict

import pytest
from markupsafe import escape
from scripted_page import ScriptedPage

import gpulab as gl
from gpulab import course
from gpulab.course import board, display, magics, session

NAME = "long_cache_attention"
PROJECT = course.find(NAME)


@pytest.fixture(autouse=True)
def no_attempts(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(board, "_attempts", defaultdict(list))
    yield
    session.tried_here.pop(NAME, None)
    session.passed_here.pop(NAME, None)


def test_the_cell_offers_neither_hints_nor_a_solution(monkeypatch):
    pages = []
    monkeypatch.setattr(display, "show", lambda text, page: pages.append(page))
    for source in ("oops", PROJECT.solution.replace("// This", "// Mine")):
        magics._run(PROJECT, source, {}, reveal=True)
    assert "Does not pass" in pages[0] and "Passed" in pages[1]
    assert not any("Hint" in page or "solution" in page for page in pages)


def test_the_starter_has_a_share_but_no_score_and_can_be_timed_in_the_page():
    shown = course.scoreboard(NAME)
    score = shown.latest.score
    assert score.percent is shown.best is None and score.estimated.share < 0.01
    assert "1. the starter" in shown.static().data and "below the pass" in shown.static().data
    assert "run its cell and then this one" in shown.static().data
    line = score.estimate.advice[0].origin.text.strip()
    assert line in PROJECT.starter and escape(line) in shown.static().data
    if not gl.device().is_software:
        return

    page = ScriptedPage(shown.link).hello(name="Netbook")
    assert shown.button.description == "Time attempt 1 on Netbook (this browser)"
    shown.button.click()
    page.answer_as_fast_as(1e9)
    page.answer(8e-3, error=1)
    page.answer(2e-3)
    assert shown.latest.in_page is None and "Wrong" in shown.static().data

    shown.button.click()
    page.answer(8e-3)
    page.answer(2e-3)
    assert shown.latest.in_page == (8e-3, 2e-3, {"groups": 12, "tokens": 2048})
    assert "8 ms*" in shown.static().data.replace(".00", "")
    assert ">25%<" in shown.static().data and "Wrong" not in shown.static().data


def test_a_long_history_is_cut_short_and_notes_are_only_text(monkeypatch):
    monkeypatch.setattr(board.Scoreboard, "_plot", lambda _: "")
    for number in [*range(1, 10), 2]:
        session.tried_here[NAME] = f"mistake {number}"
        shown = course.scoreboard(NAME, note=f"<b>{number}")
    page = shown.static().data
    assert [n for n in range(1, 10) if f"{n}. &lt;b&gt;{n}" in page] == [2, 5, 6, 7, 8, 9]
    assert "run its cell" not in page
    assert "Attempt 2 gets no score" in page and shown.button.layout.display == "none"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: course.scoreboard("row_sum"), "The projects are sort_positions and long_cache"),
        (lambda: course.scoreboard(3), "does not name a project"),
        (lambda: course.scoreboard("sort_position"), "Did you mean sort_positions"),
        (lambda: course.scoreboard(NAME, note=3), "a note is text"),
        (lambda: course.score(NAME, None), "takes WGSL text"),
    ],
)
def test_bad_arguments_are_explained(call, message):
    with pytest.raises(gl.Error, match=message):
        call()
