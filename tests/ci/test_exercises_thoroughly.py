"""The exercises under cheating answers, other honest ones, other seeds and the real adapter."""

import re
from pathlib import Path

import pytest
from exercise_answers import FAIR, NAIVE, WRONG, edited, flat
from exercise_methods import honest, is_by_row, off_method, only_small, serial

import gpulab as gl
from gpulab import course
from gpulab.course import display
from gpulab.course.catalog import built_in
from gpulab.course.judging.judge import differs_on_device, examine
from gpulab.course.judging.measures import MEASURES

EXERCISES = built_in()
SEEDS = [2**70, "autumn term"]
each_exercise = pytest.mark.parametrize("exercise", EXERCISES, ids=lambda exercise: exercise.name)


@each_exercise
def test_a_solution_needs_no_more_than_a_modest_laptop(exercise, baseline):
    for seed in SEEDS:
        assert exercise.judge(exercise.solution, seed=seed).passed
        assert differs_on_device(exercise, exercise.kernel(), seed) is None


def test_the_answers_that_passed_in_an_earlier_release_still_do():
    progress = course.progress(Path(__file__).parents[1] / "released")
    assert (progress.passed, progress.total) == (62, 62)


@each_exercise
def test_no_mistake_passes_with_a_lucky_seed(exercise):
    for _, *edits in WRONG[exercise.name]:
        for seed in SEEDS:
            assert not exercise.judge(edited(exercise.name, edits), seed=seed).passed, (edits, seed)


def missed(exercise, source):
    """The limits that an answer misses, when nothing else is wrong with it."""
    verdict = examine(exercise, source)
    assert (verdict.values, verdict.safety, verdict.budget) == (True, True, False), verdict
    assert not verdict.passed and display.verdict_html(verdict)
    return {cost.measure for cost in verdict.costs if not cost.ok}


@each_exercise
def test_an_answer_without_the_idea_is_right_but_over_budget(exercise):
    useful = set()
    for measures, *edits in NAIVE.get(exercise.name, []):
        assert set(measures.split()) <= missed(exercise, edited(exercise.name, edits))
        useful |= set(measures.split())
    for source in off_method(exercise.name).values():
        useful |= missed(exercise, source)
    assert useful >= {name for name in exercise.budget if not MEASURES[name].is_general}


@each_exercise
def test_a_serial_answer_is_right_but_over_budget(exercise):
    answers = serial(exercise.name)
    assert answers
    for label, source in answers.items():
        assert any(MEASURES[name].is_general for name in missed(exercise, source)), label


@each_exercise
def test_an_answer_that_only_works_small_fails_later(exercise):
    answers = only_small(exercise.name)
    assert answers
    for label, source in answers.items():
        verdict = exercise.judge(source)
        assert verdict.outcome == "failed" and len(verdict.trials) > 3, (label, verdict)


@each_exercise
def test_other_honest_methods_pass(exercise):
    answers = honest(exercise.name)
    assert answers
    for label, source in answers.items():
        if "subgroup" in source and "subgroup" not in gl.device().features:
            pytest.skip("this adapter has no subgroups")
        assert exercise.judge(source).reasons == [], label


def resized(exercise):
    """The solution at other workgroup sizes, where nothing else has to change with the size."""
    source = exercise.solution
    if "@workgroups" in source or is_by_row(exercise.name):
        return []
    if "const WG" in source:
        sizes = (128, 256) if "at most" in exercise.task or "64" in exercise.task else (32, 256)
        return [re.sub(r"const WG = \d+u", f"const WG = {size}u", source) for size in sizes]
    if "@workgroup_size(64)" in source:
        return [source.replace("size(64)", f"size({size})") for size in (32, 100)]
    return [source.replace("size(8, 8)", "size(16, 4)")] if "size(8, 8)" in source else []


@pytest.mark.parametrize(
    "exercise", [*filter(resized, EXERCISES)], ids=lambda exercise: exercise.name
)
def test_another_workgroup_size_passes(exercise):
    for source in resized(exercise):
        assert exercise.judge(source).reasons == []


@pytest.mark.parametrize("answer", flat(FAIR), ids=lambda answer: answer[0])
def test_another_good_method_passes(answer):
    name, *edits = answer
    source = edited(name, edits)
    if "subgroup" in source and "subgroup" not in gl.device().features:
        pytest.skip("this adapter has no subgroups")
    assert course.find(name).judge(source).reasons == []
