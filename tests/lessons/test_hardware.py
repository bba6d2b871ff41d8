import json
from pathlib import Path

import numpy as np
import pytest
from lesson_kit import assert_clean_and_right

import gpulab as gl
from gpulab import course
from gpulab.course import display
from gpulab.display.diagram import subplots
from gpulab.lessons import hardware, hardware_pictures
from gpulab.paths import NOTEBOOKS
from gpulab.runtime.kernel import builtin


@pytest.mark.parametrize(
    ("workgroup_size", "kilobytes", "cols"), [(32, 16, 5), (256, 1, 777), (128, 1, 131)]
)
def test_rows_are_added_up_whatever_the_room(rng, workgroup_size, kilobytes, cols):
    values = rng.standard_normal((7, cols), np.float32)
    kernel = builtin("lessons/roomy_sum", workgroup_size=workgroup_size, kilobytes=kilobytes)
    x = gl.tensor(values)
    assert_clean_and_right(lambda: kernel(x, gl.empty(7), cols=cols, workgroups=7), values.sum(1))


def test_each_thread_takes_its_side_past_the_end_of_the_pattern():
    side, kernel, n = gl.tensor(hardware.sides("random", 4)), builtin("lessons/four_ways"), 3301
    want = hardware.branch_results("random", 4, n)
    assert_clean_and_right(lambda: kernel(side, gl.empty(n), n=n, threads=n), want)


@pytest.mark.parametrize(
    ("pattern", "ways", "sides_run"),
    [
        ("runs of 16", 4, 2),
        ("runs of 32", 4, 1),
        ("runs of 48", 4, 4 / 3),
        ("rare", 2, 2 - (31 / 32) ** 32),
        ("rare", 1, 1),
    ],
)
def test_a_warp_runs_as_many_sides_as_the_lesson_says(pattern, ways, sides_run):
    warps = hardware.sides(pattern, ways).reshape(-1, 32)
    assert np.mean([len(set(lanes)) for lanes in warps]) == pytest.approx(sides_run, rel=0.05)


@pytest.mark.parametrize(("pattern", "ways"), [("stripes", 2), ("random", 5), ("random", 0)])
def test_an_unknown_pattern_is_refused(pattern, ways):
    with pytest.raises(gl.Error, match="1 to 4 ways"):
        hardware.sides(pattern, ways)


@pytest.mark.parametrize(
    ("workgroup_size", "kilobytes", "warps", "spent"),
    [
        (64, 8, 12, "workgroup memory"),
        (32, 1, 32, "slots"),
        (64, 1, 64, "threads and slots"),
        (256, 4, 64, "threads"),
    ],
)
def test_the_pictures_say_what_is_resident_and_why(workgroup_size, kilobytes, warps, spent):
    _, (left, right) = subplots(6, 2, 2)
    hardware_pictures.draw_resident(left, workgroup_size, kilobytes)
    hardware_pictures.draw_limits(right, workgroup_size, kilobytes)
    assert f"{warps} of 64 warps" in left.get_title("left") + left.get_title()
    assert right.get_title("left") + right.get_title() == f"Limited by {spent}"


def test_six_warps_hide_a_wait_of_five():
    busy = [np.mean(hardware_pictures.warp_turns(n, 1, 5, 60) >= 0) for n in (1, 3, 5, 6, 8)]
    assert busy == pytest.approx([1 / 6, 1 / 2, 5 / 6, 1, 1])


@pytest.mark.parametrize("processors", [1, 2, 3, 5, 8, 100])
def test_a_schedule_keeps_the_order_of_the_tree_and_brents_bound(processors):
    steps = hardware_pictures.tree_schedule(16, processors)
    when = {addition: at for at, additions in enumerate(steps) for addition in additions}
    assert sorted(when) == list(range(1, 16)) and max(map(len, steps)) <= processors
    assert all(when[k] < when[k // 2] for k in range(2, 16))
    assert max(15 / processors, 4) <= len(steps) <= 15 / processors + 4
    assert processors != 3 or len(steps) == 6


def test_the_times_that_the_lesson_quotes_were_measured():
    measured = json.loads((Path(__file__).parents[1] / "ci/estimates/H100.json").read_text("utf-8"))
    lesson = (NOTEBOOKS / "16_inside_the_gpu.ipynb").read_text("utf-8")
    for kernel in ("branch", "mandelbrot"):
        assert all(
            f"{1e6 * time:.0f} µs" in lesson for time in measured["seconds"][kernel].values()
        )


@pytest.mark.parametrize("sweep", [hardware.branch_patterns, hardware.resident_workgroups])
def test_a_sweep_agrees_with_its_reference(sweep):
    assert {row.status for row in sweep(True).rows} == {"ok"}


@pytest.mark.parametrize(
    ("name", "label"), [("regroup_branch", "of lanes active"), ("jump_ahead", "(span)")]
)
def test_a_passing_answer_is_shown_the_measure_that_it_set_out_to_improve(name, label):
    exercise = course.find(name)
    shown = display.verdict_html(exercise.judge(exercise.solution))
    assert label in shown.partition("Within budget")[2].partition("<details")[0]


def test_lanes_that_disagree_are_told_to_regroup():
    exercise = course.find("regroup_branch")
    verdict = exercise.judge(exercise.starter.replace("group.x * WG + t", "t + group.x * WG"))
    assert "take the same branches" in verdict.reasons[0]
