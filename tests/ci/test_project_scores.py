"""The projects' scores: better answers get more, and answers that dodge the work get none."""

import re

import pytest
from exercise_answers import edited
from lesson_answers.projects import ATTEND, ATTENTIONS, SORT, SORTS

import gpulab as gl
from gpulab import course
from gpulab.browser.gpus import ANY_GPU, PageGpu, posing_as
from gpulab.course.scoring import library_estimate

QUICK_SORT = SORTS["longer runs, and narrower merges"]
QUICK_ATTENTION = ATTENTIONS["shared keys"]


@pytest.mark.parametrize(
    ("name", "source", "least", "most"),
    [
        pytest.param(SORT, SORTS["as the library does"], 85, 125, id="the library's way"),
        pytest.param(SORT, QUICK_SORT, 180, 250, id="merges"),
        pytest.param(SORT, SORTS["radix"], 180, 250, id="radix"),
        pytest.param(ATTEND, ATTENTIONS["slices"], 50, 100, id="slices"),
        pytest.param(ATTEND, QUICK_ATTENTION, 140, 190, id="shared keys"),
    ],
)
def test_good_answers_reach_the_marks_that_the_lessons_name(name, source, least, most):
    score = course.score(name, source)
    assert least <= score.percent < most, score
    assert score.measured.sizes == score.estimated.sizes and score.measured.share > 0


def test_the_librarys_time_does_not_depend_on_the_adapter():
    roomy = dict(ANY_GPU.limits) | {"max-compute-workgroup-storage-size": 48 << 10}
    large = PageGpu("large", frozenset(roomy.items()), frozenset({"subgroup"}))
    for project in map(course.find, (SORT, ATTEND)):
        there = posing_as(large, gl.device(), lambda p=project: library_estimate.__wrapped__(p, 0))
        assert there.seconds == library_estimate(project, 0).seconds


def with_first_line(source, line):
    """Every entry point starts with the line."""
    return re.sub(r"t: u32\) \{", lambda start: f"{start[0]} {line}", source)


@pytest.mark.parametrize(
    ("name", "source", "reason"),
    [
        pytest.param(
            SORT, with_first_line(QUICK_SORT, "if (p.n > 9000u) { return; }"), "skip part",
            id="nothing at the scored size",
        ),
        pytest.param(
            SORT, QUICK_SORT.replace("head + 65536u", "head + 49152u"), "values of `order`",
            id="a merge left out",
        ),
        pytest.param(
            ATTEND, QUICK_ATTENTION.replace("team < end)", "team < end && start + team != 5000u)"),
            "values of `y`", id="one token left out",
        ),
        pytest.param(
            SORT, with_first_line(QUICK_SORT, "for (var j = 0u; j < p.n / 9000u * 300000u;j++) {}"),
            "even an H100", id="far too slow at the scored size",
        ),
    ],
)  # fmt: skip
def test_an_answer_that_passes_the_judge_must_still_do_the_scored_size(name, source, reason):
    score = course.score(name, source)
    assert score.verdict.passed and reason in score.refusal, score
    assert score.percent is score.estimated is score.measured is None


def test_work_in_one_workgroup_costs_the_same_wherever_that_is():
    def percent(share):
        chosen = f"p.n > 9000u && group.x == p.n / 256u * {share}u / 100u"
        idle = f"for (var j = 0u; {chosen} && j < 40000u; j++) {{}}"
        return course.score(SORT, with_first_line(QUICK_SORT, idle)).percent

    first, *others = map(percent, (0, 37, 61))
    assert first < 50 and others == pytest.approx([first, first], abs=1)


def test_a_path_for_the_scored_size_alone_is_not_taken():
    tokens = course.score(ATTEND, QUICK_ATTENTION).estimated.length
    idle = f"for (var j = 0u; p.tokens > 600u && p.tokens != {tokens}u && j < 2000u; j++) {{}}"
    assert course.score(ATTEND, with_first_line(QUICK_ATTENTION, idle)).percent < 70


def test_an_answer_that_is_quick_only_at_large_sizes_misses_the_pass_mark():
    slow = "for (var j = 0u; p.tokens < 600u && j < 50u * p.tokens; j++) {}"
    source = QUICK_ATTENTION.replace("let slices =", f"{slow} let slices =")
    score = course.score(ATTEND, source)
    assert score.percent is None and score.estimated.share > 1, score


def test_a_race_gets_no_score_even_where_the_values_are_right():
    score = course.score(SORT, QUICK_SORT.replace("workgroupBarrier();", ""))
    assert score.percent is None and score.verdict.safety is False
    assert course.score(ATTEND, edited(ATTEND, ["/ 8.0", "/ 4.0"])).estimated is None
