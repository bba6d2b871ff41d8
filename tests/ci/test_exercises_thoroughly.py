"""The exercises under naive answers, other seeds, other workgroup sizes, and the real adapter."""

import re
from pathlib import Path

import pytest
from exercise_answers import FAIR, NAIVE, WRONG, edited, flat

import gpulab as gl
from gpulab import course
from gpulab.course.catalog import built_in
from gpulab.course.judging.judge import differs_on_device, examine

EXERCISES = built_in()
SEEDS = [1, 2, 3, 2**70, "autumn term"]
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


@pytest.mark.parametrize("answer", flat(NAIVE), ids=lambda answer: f"{answer[0]}-{answer[1]}")
def test_a_naive_answer_is_right_but_over_budget(answer):
    name, measures, *edits = answer
    verdict = examine(course.find(name), edited(name, edits))
    assert (verdict.values, verdict.safety, verdict.budget) == (True, True, False), verdict
    assert not verdict.passed
    assert set(measures.split()) <= {cost.measure for cost in verdict.costs if not cost.ok}


def resized(exercise):
    """The solution at other workgroup sizes, where nothing else has to change with the size."""
    source = exercise.solution
    if "@workgroups" in source:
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
