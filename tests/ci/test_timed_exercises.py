"""Every exercise's solution is right at the smallest of the sizes at which a page would time it."""

import pytest

import gpulab as gl
from gpulab import course
from gpulab.course.catalog.timed import USED_UP
from gpulab.course.timing import launcher, timed_case, timed_rtol, used_up
from gpulab.runtime.transfer import download_all


@pytest.mark.parametrize("exercise", course.exercises(), ids=lambda exercise: exercise.name)
def test_the_solution_is_right_at_a_timed_size(exercise):
    if exercise.missing_features:
        pytest.skip(f"this adapter lacks {exercise.missing_features}")
    case = timed_case(exercise, speed=0)
    wanted = None if exercise.validator else tuple(case.expected.values())
    launch, rtol = launcher(exercise.kernel(), case), timed_rtol(exercise)
    swept = gl.sweep(lambda n: launch(), {"n": [0]}, wanted, rtol=rtol, seconds=0, progress=False)
    assert swept.best, swept.rows


@pytest.mark.parametrize("name", USED_UP)
def test_every_timed_launch_fills_its_list_afresh(name):
    exercise = course.find(name)
    if exercise.missing_features:
        pytest.skip(f"this adapter lacks {exercise.missing_features}")
    case = timed_case(exercise, speed=0)
    launch = launcher(exercise.kernel(), case, used_up(exercise))
    assert case.expected["count"][0] > 100
    for _ in range(2):
        results = dict(zip(case.expected, download_all(launch()), strict=True))
        assert exercise.objection(case, results) is None
