"""The exercises under cheating answers, other honest ones, another seed and the real adapter.

Answers that are generated from a solution come in several variants, of which each exercise tries
one. GPULAB_ALL_VARIANTS=1 tries them all, for when a budget has changed.
"""

import os
import zlib
from pathlib import Path

import lesson_answers  # noqa: F401  (It fills the tables below.)
import pytest
from exercise_answers import FAIR, NAIVE, WRONG, edited
from exercise_methods import WRITTEN_HONEST, honest, off_method, only_small, resized, serial
from exercise_shortcuts import SHORTCUTS
from exercise_styles import STYLES

import gpulab as gl
from gpulab import course
from gpulab.course import display
from gpulab.course.catalog import built_in
from gpulab.course.judging.judge import differs_on_device, examine
from gpulab.course.judging.measures import MEASURES

SEED = "autumn term"
each_exercise = pytest.mark.parametrize("exercise", built_in(), ids=lambda exercise: exercise.name)


def sample(exercise, variants):
    if os.environ.get("GPULAB_ALL_VARIANTS") or not variants:
        return variants
    label = list(variants)[zlib.crc32(exercise.name.encode()) % len(variants)]
    return {label: variants[label]}


def can_be_judged(exercise, source):
    return "subgroup" not in source or "subgroup" in {*gl.device().features, *exercise.needs}


def missed(exercise, label, source):
    """The limits that an answer misses, when nothing else is wrong with it."""
    verdict = examine(exercise, source)
    assert (verdict.values, verdict.safety, verdict.budget) == (True, True, False), (label, verdict)
    assert not verdict.passed and display.verdict_html(verdict)
    return {cost.measure for cost in verdict.costs if not cost.ok}


@each_exercise
def test_a_solution_needs_no_more_than_a_modest_laptop(exercise, baseline):
    assert exercise.judge(exercise.solution, seed=SEED).passed
    if not exercise.needs:
        assert differs_on_device(exercise, exercise.kernel(), SEED) is None


@pytest.mark.parametrize("name", [exercise.name for exercise in built_in() if exercise.needs])
def test_a_solution_is_right_on_a_device_that_has_what_it_needs(name):
    exercise = course.find(name)
    if exercise.missing_features:
        pytest.skip(f"this adapter lacks {exercise.missing_features}")
    assert differs_on_device(exercise, exercise.kernel(), SEED) is None


def test_the_answers_that_passed_in_an_earlier_release_still_do():
    progress = course.progress(Path(__file__).parents[1] / "released")
    assert progress.passed == 62


@each_exercise
def test_no_mistake_passes_with_a_lucky_seed(exercise):
    for _, *edits in sample(exercise, dict(enumerate(WRONG[exercise.name]))).values():
        assert not exercise.judge(edited(exercise.name, edits), seed=2**70).passed, edits


@each_exercise
def test_an_answer_without_the_idea_is_right_but_over_budget(exercise):
    name, useful = exercise.name, set()
    for measures, *edits in NAIVE.get(name, []):
        found = missed(exercise, edits, edited(name, edits))
        assert set(measures.split()) <= found, edits
        useful |= found
    for label, source in (off_method(name) | SHORTCUTS[name]).items():
        if can_be_judged(exercise, source):
            useful |= missed(exercise, label, source)
    assert useful >= {name for name in exercise.budget if not MEASURES[name].is_general}


@each_exercise
def test_a_serial_answer_is_right_but_over_budget(exercise):
    answers = serial(exercise.name)
    assert answers
    for label, source in sample(exercise, answers).items():
        assert any(MEASURES[name].is_general for name in missed(exercise, label, source)), label


@each_exercise
def test_an_answer_that_only_works_small_fails_later(exercise):
    answers = only_small(exercise.name)
    assert answers
    for label, source in answers.items():
        verdict = exercise.judge(source)
        assert verdict.outcome == "failed" and len(verdict.trials) > 3, (label, verdict)


@each_exercise
def test_other_honest_methods_pass(exercise):
    name = exercise.name
    answers = sample(exercise, honest(name) | resized(name)) | WRITTEN_HONEST.get(name, {})
    answers |= STYLES[name] | {edits: edited(name, edits) for edits in FAIR.get(name, [])}
    assert answers
    for label, source in sorted(answers.items(), key=lambda pair: "subgroup" in pair[1]):
        if not can_be_judged(exercise, source):
            pytest.skip("this adapter has no subgroups")
        assert exercise.judge(source).reasons == [], label
