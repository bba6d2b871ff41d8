"""Every exercise's solution is right at the smallest of the sizes at which a page would time it."""

import pytest

import gpulab as gl
from gpulab import course
from gpulab.course.timing import launcher, timed_case, timed_rtol


@pytest.mark.parametrize("exercise", course.exercises(), ids=lambda exercise: exercise.name)
def test_the_solution_is_right_at_a_timed_size(exercise):
    if exercise.missing_features:
        pytest.skip(f"this adapter lacks {exercise.missing_features}")
    case = timed_case(exercise, speed=0)
    wanted = None if exercise.validator else tuple(case.expected.values())
    launch, rtol = launcher(exercise.kernel(), case), timed_rtol(exercise)
    swept = gl.sweep(lambda n: launch(), {"n": [0]}, wanted, rtol=rtol, seconds=0, progress=False)
    assert swept.best, swept.rows
