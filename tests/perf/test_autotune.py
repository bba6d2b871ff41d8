import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from perf_kit import SOURCE, double

import gpulab as gl
from gpulab.ops.matmul import product
from gpulab.ops.planned import planned
from gpulab.perf import autotune, trial
from gpulab.perf.timing import Timing
from gpulab.runtime import tuning


@pytest.fixture(autouse=True)
def timer(tmp_path, monkeypatch):
    """An empty cache, and a cost for each configuration in place of timing it, which takes 1 s."""
    gl.device()  # The driver may be in the real cache.
    monkeypatch.setenv("GPULAB_CACHE_DIR", str(tmp_path))
    timer = SimpleNamespace(timed=[], cost=lambda wg=32, **_: 1 + abs(wg - 16), now=0.0)

    def time_warm(call, first, seconds):
        t = timer.cost(**call.keywords)
        timer.timed.append(call.keywords)
        timer.now += 1
        return Timing(t, t, t, "gpu", "Card", False, 3, 1, 0.0)

    monkeypatch.setattr(trial, "time_warm", time_warm)
    monkeypatch.setattr(autotune, "time", SimpleNamespace(perf_counter=lambda: timer.now))
    return timer


def tune(n=100, key="double", wg=(4096, 8, 16, 32), source=SOURCE, **options):
    x, kernel = gl.arange(n, dtype="float32"), gl.Kernel(source, wg=1)
    return gl.autotune(
        lambda **config: double(x, kernel=kernel, **config),
        {"wg": wg, "mode": ["nothing", "right"]},
        2 * np.arange(n),
        key=key,
        progress=False,
        **options,
    )


BEST = {"wg": 16, "mode": "right"}


def test_only_legal_right_and_permitted_configurations_are_timed(timer):
    assert tune(restrictions=lambda wg: wg != 8) == BEST
    assert {(c["wg"], c["mode"]) for c in timer.timed} == {(16, "right"), (32, "right")}


@pytest.mark.parametrize(
    ("change", "is_kept"),
    [
        ({}, True),
        ({"n": 120}, True),
        ({"n": 1000}, False),
        ({"key": "other"}, False),
        ({"source": SOURCE + "// edited"}, False),
        ({"wg": (16, 32)}, False),
        ({"retune": True}, False),
    ],
)
def test_a_result_is_kept_for_the_same_key_source_and_shape_class(timer, change, is_kept):
    tune()
    timer.timed.clear()
    assert tune(**change) == BEST
    assert (not timer.timed) == is_kept


def test_a_result_that_an_earlier_release_stored_is_used(timer, tmp_path, monkeypatch, baseline):
    shutil.copytree(Path(__file__).parents[1] / "released" / "tuning", tmp_path / "tuning")
    for fact in ("name", "backend", "driver"):
        monkeypatch.setattr(baseline, fact, "any")
    assert tune() == BEST
    assert not timer.timed


def test_another_driver_tunes_again(timer, monkeypatch):
    tune()
    timer.timed.clear()
    monkeypatch.setattr(gl.device(), "driver", "newer")
    tuning._path_under.cache_clear()  # As in the new process that a new driver needs.
    assert tune() == BEST
    assert timer.timed


@pytest.mark.parametrize(
    "damage",
    ["", '{"version": 1, "config": {"scores": 3}}']
    + [
        f'{{"version": 1, "config": {{"scores": [[{point}, 1]], "budget": 99, "shaders": []}}}}'
        for point in ("[9, 9]", "[1, 0]")
    ],
)
def test_a_damaged_record_costs_only_a_retune(tmp_path, damage):
    tune()
    (file,) = tmp_path.rglob("*.json")
    file.write_text(damage)
    tuning._read.cache_clear()
    assert tune() == BEST


def test_the_budget_ends_the_search_and_a_larger_one_continues_it(timer):
    def run(seconds):
        timer.timed.clear()
        space = {"a": range(12), "b": range(12)}
        return gl.autotune(lambda a, b: 0, space, key="bowl", seconds=seconds, progress=False)

    timer.cost = lambda a, b: 1 + (a - 7) ** 2 + (b - 3) ** 2
    run(5)
    first = timer.timed[:5]
    assert 5 <= len(timer.timed) <= 6
    run(5)
    assert not timer.timed
    assert run(30) == {"a": 7, "b": 3}
    assert not any(config in first for config in timer.timed[:30])


def test_an_interrupt_keeps_the_best_so_far_and_the_next_call_goes_on(timer, capsys):
    cost = timer.cost

    def interrupted(**config):
        if timer.timed:
            raise KeyboardInterrupt
        return cost(**config)

    timer.cost = interrupted
    assert tune() == timer.timed[0]
    assert "interrupted" in capsys.readouterr().err
    timer.cost = cost
    assert tune() == BEST
    assert timer.timed[0] not in timer.timed[1:3]


def test_when_nothing_works_it_says_why():
    with pytest.raises(ValueError, match=r"no configuration works.*never written"):
        tune(restrictions=lambda mode: mode == "nothing")


@pytest.mark.parametrize(("kernel", "is_used"), [("pipelined", True), ("register", False)])
def test_the_matmul_operator_uses_a_tuned_top_rung(timer, rng, kernel, is_used):
    a = gl.tensor(rng.standard_normal((24, 24)))
    want = a.numpy() @ a.numpy()

    def workgroups():
        return gl.check(lambda: a @ a).launches[0].grid.groups

    before = workgroups()
    timer.cost = lambda tile, **_: tile[0]
    space = {"tile": [(16, 16), (8, 12)], "thread_tile": [4], "depth": [np.int64(4)]}
    best = gl.autotune(lambda **c: gl.matmul(a, a, kernel=kernel, **c), space, want, progress=False)
    assert best == {"tile": (8, 12), "thread_tile": 4, "depth": 4}
    assert before != 3 * 2
    assert workgroups() == (3 * 2 if is_used else before)
    np.testing.assert_allclose((a @ a).numpy(), want, atol=1e-4)


def test_a_product_inside_another_op_uses_a_tuning_that_came_after_its_first_call(rng):
    a = gl.tensor(rng.standard_normal((24, 24)))
    squared = planned(lambda x: product(x, x, False, False))

    def workgroups():
        return gl.check(lambda: squared(a._array)).launches[0].grid.groups

    assert workgroups() != 3 * 2
    space = {"tile": [(8, 12)], "thread_tile": [4], "depth": [4]}
    want = a.numpy() @ a.numpy()
    gl.autotune(lambda **c: gl.matmul(a, a, kernel="pipelined", **c), space, want, progress=False)
    assert workgroups() == 3 * 2
