"""What the lessons' prose says of the debugger and of the recordings is so."""

import numpy as np
import pytest

import gpulab as gl
from gpulab import course
from gpulab.course.judging.judge import examine
from gpulab.runtime.kernel import builtin


def users(launch, variable, cell):
    """The threads of workgroup 0 that store a cell, and those that load it."""
    (record,) = gl.check(launch, trace=True).launches
    stores, loads = set(), set()
    for access in (one for one in record.accesses if one.variable == variable):
        threads = access.local[(access.group == 0) & (access.element == cell)]
        (stores if access.is_store else loads).update(threads.tolist())
    return stores, loads


def test_lesson_4_a_cell_of_the_tile_passes_to_the_next_warp():
    kernel, x = builtin("lessons/transpose_tiled", tile=32, padding=0), gl.randn((32, 32))
    launch = lambda: kernel(x, gl.empty(x.shape), rows=32, cols=32, workgroups=1)  # noqa: E731
    assert users(launch, "tile", 1) == ({1}, {32})


def test_lesson_6_one_thread_owns_the_root_of_the_tree():
    kernel, x = builtin("lessons/block_sum", workgroup_size=64, items=1), gl.ones(64)
    assert users(lambda: kernel(x, gl.empty(1), n=64, workgroups=1), "partial", 0) == ({0}, {0})


@pytest.mark.parametrize(("tile", "loads"), [("tile_a", {4, 5, 6, 7}), ("tile_b", {2, 6, 10, 14})])
def test_lesson_7_a_row_shares_a_and_a_column_shares_b(tile, loads):
    x = gl.randn((8, 8))
    assert users(lambda: gl.matmul(x, x, kernel="tiled", tile=4), tile, 6) == ({6}, loads)


def test_lesson_11_the_loads_go_from_9_to_5_to_3():
    q, loads = gl.randn((1, 128, 16)), []
    for block in (32, 64, 128):
        kernel = builtin("lessons/attention", block=block)
        report = gl.check(lambda k=kernel: k(q, q, q, gl.empty(q.shape), length=128, threads=128))
        loads.append(report.counts.global_loads / q.size)
    assert loads == [9, 5, 3]


def test_lesson_2_a_race_in_storage_is_first_advised_a_cure_that_works_at_any_size():
    exercise = course.find("reverse_in_place")
    (race,) = examine(exercise, exercise.starter).findings
    before_any_barrier = race.message.partition("Barrier()")[0]
    assert "own each element" in before_any_barrier and "No barrier can help" in before_any_barrier


# A recording, a slower and a faster setting, and the range of their ratio that the words allow.
RATIOS = {
    "4: more than four times": ("transpose_kernels", ["direct"], ["padded"], 4, np.inf),
    "7: a factor of six": ("matmul_rungs", ["naive"], ["tiled"], 5.5, 6.5),
    "7: more than ten times": ("matmul_rungs", ["tiled"], ["pipelined"], 10, np.inf),
    "8: more than eighty times": ("matmul_rungs", ["naive"], ["pipelined"], 80, np.inf),
    "9: less than half the time": ("conv_methods", [4, "matmul"], [4, "direct"], 2, np.inf),
    "9: several times faster": ("conv_methods", [64, "direct"], [64, "matmul"], 3, 10),
    "13: a share you can see": ("feed_forward", ["fastest", False], ["fastest", True], 1.15, 2),
    "15: about three times": ("tensor_cores", ["wgpu tiled"], ["cuda tiled"], 2.5, 3.5),
}


@pytest.mark.parametrize(("name", "slower", "faster", "least", "most"), RATIOS.values(), ids=RATIOS)
def test_a_ratio_that_a_lesson_quotes_is_in_its_recording(name, slower, faster, least, most):
    rows = {tuple(row.config.values()): row for row in gl.load_sweep(name).rows}
    assert least < rows[*slower].timing.median / rows[*faster].timing.median < most
