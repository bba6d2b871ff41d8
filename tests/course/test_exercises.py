"""Every built-in exercise passes its solution, and fails what it should for the right reason.

ci/test_exercises_thoroughly.py adds other methods, other seeds and the real adapter.
"""

import re
from pathlib import Path

import lesson_answers  # noqa: F401  (It fills the tables below.)
import nbformat
import numpy as np
import pytest
from exercise_answers import WRONG, edited, faults, flat
from exercise_methods import off_method, serial

import gpulab as gl
from gpulab import course
from gpulab.course import display
from gpulab.course.catalog import built_in
from gpulab.course.cells import exercise_cells
from gpulab.course.judging.judge import examine
from gpulab.course.judging.loopholes import effortless_result
from gpulab.paths import SHADERS
from gpulab.wgsl.declarations import strip_comments
from gpulab.wgsl.features import features_used, lending

EXERCISES = built_in()
each_exercise = pytest.mark.parametrize("exercise", EXERCISES, ids=lambda exercise: exercise.name)


def test_the_catalog_is_whole():
    names = [exercise.name for exercise in EXERCISES]
    assert len(set(names)) == len(names) >= 100
    assert sorted(names) == sorted(file.stem for file in SHADERS.glob("exercises/[012]*/*.wgsl"))
    assert {int(exercise.lesson[:2]) for exercise in EXERCISES} == set(range(25))
    assert sum(exercise.repair for exercise in EXERCISES) >= 6
    manual = (Path(__file__).parents[2] / "docs" / "exercises.md").read_text(encoding="utf-8")
    assert [name for name in names if name not in manual] == []


@each_exercise
def test_it_is_explained_and_has_its_test_answers(exercise):
    exercise.validate()
    assert exercise.task and len(exercise.hints) in ((2, 3) if exercise.offers_solution else (0,))
    assert all(text.count("`") % 2 == 0 for text in (exercise.task, *exercise.hints))
    assert len(WRONG[exercise.name]) >= 2
    assert effortless_result(exercise) is None
    assert features_used(strip_comments(exercise.solution)) == set(exercise.needs)


# For each kind of limit, words of which a task must have one, so that it is no surprise.
DEMANDS = {
    "global_loads": "load|tile|workgroup memory",
    "global_stores": "store|atomic|workgroup memory|reads `total`",
    "global_sectors": "coalesc|sector|neighbouring floats|along rows",
    "global_accesses": "whole vectors",
    "bank_conflicts": "bank",
    "spare_barriers": "barrier",
    "barriers_per_workgroup": "a block at a time|barriers for a workgroup",
    "tile_reads": "tile|`block`",
    "refetched": "tile|once",
}


@each_exercise
def test_its_task_says_what_its_budget_demands(exercise):
    for measure in exercise.budget.keys() & DEMANDS.keys():
        assert re.search(DEMANDS[measure], " ".join(exercise.task.lower().split())), measure


def test_the_starters_of_an_earlier_release_are_not_solved_yet():
    lessons = (Path(__file__).parents[1] / "released" / "notebooks").glob("*.ipynb")
    cells = [cell for path in lessons for cell in exercise_cells(nbformat.read(path, 4))]
    outcomes = {cell.name: course.find(cell.name).judge(cell.source).outcome for cell in cells}
    assert list(outcomes.values()) == ["not solved yet"] * 62, outcomes


@each_exercise
def test_its_sizes_go_from_tiny_to_large_and_follow_the_seed(exercise):
    usual, other = ([case.sizes for case in exercise.cases(seed)] for seed in (0, "autumn"))
    assert usual != other
    assert exercise.cases()[-1].elements > 4096
    whole_blocks = {"missing_barrier": {64}, "four_at_once": {4, 8, 12}, "ramp": {2, 3}}
    assert whole_blocks.get(exercise.name, {1, 2, 3}) <= {n for s in usual for n in s.values()}


@each_exercise
def test_the_solution_passes(exercise):
    verdict = exercise.judge(exercise.solution)
    assert verdict.passed and not verdict.reasons
    assert (verdict.values, verdict.safety, verdict.budget) == (True, True, True)


@each_exercise
def test_the_starter_compiles_and_fails(exercise):
    assert exercise.judge(exercise.starter).outcome == "not solved yet"
    with lending(exercise.missing_features):
        exercise.kernel(exercise.starter).validate()
    assert examine(exercise, exercise.starter).outcome == "failed"


@pytest.mark.parametrize("answer", flat(WRONG), ids=lambda answer: f"{answer[0]}-{answer[1]}")
def test_a_plausible_mistake_fails_for_its_reason(answer):
    name, fault, *edits = answer
    verdict = course.find(name).judge(edited(name, edits))
    assert verdict.outcome == "failed"
    assert fault in faults(verdict), verdict


@pytest.mark.parametrize("name", ["softmax_rows", "online_softmax", "row_max"])
def test_a_solution_is_right_on_a_row_of_the_lowest_float(name):
    lowest = np.finfo("f4").min
    x, y = gl.tensor(np.full((1, 5), lowest)), gl.zeros(1 if name == "row_max" else 5)
    course.find(name).kernel()(x, y, rows=1, cols=5)
    np.testing.assert_allclose(y.numpy(), lowest if name == "row_max" else 0.2, rtol=1e-6)


def test_a_miss_says_who_waits_for_whom():
    source = off_method("row_sum")["fetch together, add alone"]
    line = 1 + [text.strip() for text in source.split("\n")].index("sum += partial[j];")
    verdict = course.find("row_sum").judge(source)
    assert (verdict.values, verdict.safety, verdict.budget) == (True, True, False)
    waiting = f"63 of 64 threads wait while thread 0 runs line {line} 128 times"
    assert waiting in verdict.reasons[0]
    assert display.verdict_html(verdict).count(waiting) == 1


def test_a_serial_answer_too_long_to_finish_is_over_budget_but_an_endless_one_is_unsafe():
    exercise = course.find("matmul_naive")
    verdict = exercise.judge(serial("matmul_naive")["one thread"])
    assert (verdict.values, verdict.safety, verdict.budget) == (True, True, False)
    assert "stopped the answer here" in verdict.reasons[0]
    endless = exercise.judge(edited("matmul_naive", ["var sum", "while (p.m > 9u) {} var sum"]))
    assert (endless.safety, endless.findings[0].kind) == (False, "runaway-loop")
