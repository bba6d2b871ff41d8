"""Every built-in exercise passes its solution, and fails what it should for the right reason.

ci/test_exercises_thoroughly.py adds the budgets, other seeds and the real adapter.
"""

from pathlib import Path

import pytest
from exercise_answers import NAIVE, WRONG, edited, faults, flat

from gpulab import course
from gpulab.course.catalog import built_in
from gpulab.course.judging.judge import examine
from gpulab.paths import SHADERS

EXERCISES = built_in()
each_exercise = pytest.mark.parametrize("exercise", EXERCISES, ids=lambda exercise: exercise.name)


def test_the_catalog_is_whole():
    names = [exercise.name for exercise in EXERCISES]
    assert len(set(names)) == len(names) >= 40
    assert sorted(names) == sorted(file.stem for file in SHADERS.glob("exercises/[01]*/*.wgsl"))
    assert sorted({int(exercise.lesson[:2]) for exercise in EXERCISES}) == list(range(15))
    assert sum(exercise.repair for exercise in EXERCISES) >= 6
    manual = (Path(__file__).parents[2] / "docs" / "exercises.md").read_text(encoding="utf-8")
    assert [name for name in names if name not in manual] == []


@each_exercise
def test_it_is_explained_and_has_its_test_answers(exercise):
    exercise.validate()
    assert exercise.task and 2 <= len(exercise.hints) <= 3
    assert all(text.count("`") % 2 == 0 for text in (exercise.task, *exercise.hints))
    assert len(WRONG[exercise.name]) >= 2
    missed = {measure for answer in NAIVE.get(exercise.name, []) for measure in answer[0].split()}
    assert missed == set(exercise.budget)


@each_exercise
def test_the_solution_passes(exercise):
    verdict = exercise.judge(exercise.solution)
    assert verdict.passed and not verdict.reasons
    assert (verdict.values, verdict.safety) == (True, True)
    assert verdict.budget is (True if exercise.budget else None)


@each_exercise
def test_the_starter_compiles_and_fails(exercise):
    assert exercise.judge(exercise.starter).outcome == "not solved yet"
    exercise.kernel(exercise.starter).validate()
    assert examine(exercise, exercise.starter).outcome == "failed"


@pytest.mark.parametrize("answer", flat(WRONG), ids=lambda answer: f"{answer[0]}-{answer[1]}")
def test_a_plausible_mistake_fails_for_its_reason(answer):
    name, fault, *edits = answer
    verdict = course.find(name).judge(edited(name, edits))
    assert verdict.outcome == "failed"
    assert fault in faults(verdict), verdict
