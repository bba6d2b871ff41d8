"""The accuracy that docs/estimate.md publishes, against times from real cards."""

import statistics

import estimate_cases as cases
import pytest

import gpulab as gl
from gpulab import course
from gpulab.course import timing

# Rows and columns at which the checker can run all of an idea.
SMALL = {
    "add": (256, 256),
    "blur": (32, 32),
    "block_sort": (1, 256),
    "column_sum": (8, 64),
    "darts": (1, 256),
    "distances": (64, 64),
    "fourier": (1, 256),
    "life": (64, 32),
    "running_total": (128, 8),
    "saxpy": (256, 256),
    "shrink": (64, 256),
    "layer_norm": (64, 16),
    "mandelbrot": (8, 256),
    "matmul": (64, 64),
    "matvec": (64, 256),
    "particles": (16, 256),
    "softmax": (64, 256),
    "sparse": (64, 64),
    "tile_products": (32, 32),
    "transpose": (256, 256),
}


@pytest.mark.parametrize(
    ("gpu", "name", "count", "most_misses"),
    [
        ("H100", "fitted", 30, 0),
        ("H100", "held out", 36, 3),
        ("H100", "fresh", 24, 1),
        ("H200", "held out", 36, 3),
    ],
)
def test_the_published_accuracy(gpu, name, count, most_misses):
    scores = cases.scores(gpu, name)
    assert len(scores) == count
    assert sum(score.error > 2 for score in scores) <= most_misses
    assert statistics.median(score.error for score in scores) < 1.3
    assert [(a, b) for a, b in cases.pairs(scores) if a.estimated >= b.estimated] == []


@pytest.mark.parametrize("idea", cases.IDEAS)
def test_the_kernels_are_safe(idea):
    for launch in cases.launches(idea, SMALL.get(idea, (4, 256))).values():
        assert gl.check(launch).findings == []


@pytest.mark.parametrize("exercise", course.exercises(), ids=lambda exercise: exercise.name)
def test_every_exercise_at_a_real_size(exercise):
    if exercise.missing_features:
        pytest.skip(f"this adapter lacks {exercise.missing_features}")
    case = timing.timed_case(exercise, speed=1)
    for source in [exercise.solution, *[exercise.starter] * exercise.repair]:
        e = gl.estimate(timing.launcher(exercise.kernel(source), case))
        assert e.card.latencies["launch"] < e.seconds < 0.1 and not e.notes
        for advice in e.advice:
            assert advice.origin.file or advice.origin.text.strip() in source
