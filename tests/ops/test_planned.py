"""An op's later calls repeat its first one's launches, and must do what choosing anew would."""

from dataclasses import replace

import checker_cases
import numpy as np
import pytest
from op_checks import assert_close, commands, layer_norm

import gpulab as gl
from gpulab.browser.gpus import ANY_GPU, posing_as
from gpulab.ops import planned as plans
from gpulab.ops.elementwise import add
from gpulab.ops.planned import planned
from gpulab.runtime.commands import Dispatch
from gpulab.runtime.transfer import download, snapshot


def trace(fn):
    """The launches, with each storage numbered by its first use, and then the results."""
    results, numbers = [], {}

    def described(x):
        return numbers.setdefault(x.storage.serial, len(numbers)), x.shape, x.dtype, x.offset

    launches = [
        replace(c, arrays={key: described(x) for key, x in c.arrays.items()})
        for c in commands(lambda: results.extend(fn()))
        if isinstance(c, Dispatch)
    ]
    return launches, [x.numpy().tobytes() for x in results]


@pytest.mark.parametrize("name", checker_cases.runnable())
def test_a_second_call_makes_the_same_launches_and_bits(name, monkeypatch):
    # Or a case with other limits or thresholds would choose anew each time, and repeat nothing.
    monkeypatch.setattr(checker_cases, "forget_plans", lambda: None)
    assert trace(checker_cases.CASES[name]) == trace(checker_cases.CASES[name])


def test_other_values_views_and_aliases_get_their_own_results(rng):
    whole = rng.standard_normal((8, 12), np.float32)
    x, y, w, b = (rng.standard_normal(s, np.float32) for s in [(4, 12), (4, 12), 12, 12])
    gx, gy, gw, gb = map(gl.tensor, (x, y, w, b))
    view = gl.tensor(whole)[3:7]
    cases = [(gx, gx, gw, gw), (gx, gy, gw, gb), (gy, gy, gb, gw), (view, gx, gb, gb)]
    for first, residual, weight, bias in cases + cases[::-1]:
        want = layer_norm(first.numpy() + residual.numpy(), weight.numpy(), bias.numpy())
        assert_close(gl.add_layer_norm(first, residual, weight, bias)[0], want)


def counted(fn):
    """`fn` planned, and a list that grows whenever its Python runs."""
    runs = []
    return planned(lambda *xs: (runs.append(1), fn(*xs))[1]), runs


def test_the_python_runs_once_for_each_shape_type_and_value():
    plus, runs = counted(add)
    for _ in range(3):
        for shape, dtype, n in [(3, "f4", 1), (4, "f4", 1), (3, "i4", 1), (3, "f4", 2)]:
            assert (download(plus(gl.ones(shape, dtype)._array, n)) == 1 + n).all()
    assert len(runs) == 4


@pytest.mark.parametrize("kind", ["a copy", "an array from elsewhere", "an unwritten result"])
def test_a_call_that_a_plan_could_not_repeat_always_runs(kind):
    ones = gl.ones(3)._array
    fn, runs = counted(
        {
            "a copy": lambda x: add(snapshot(x), 1.0),
            "an array from elsewhere": lambda x: add(x, ones),
            "an unwritten result": lambda x: (add(x, 1.0), x.new())[::-1],
        }[kind]
    )
    for value in (2, 5):
        result = fn(gl.full(3, value)._array)
        assert (download(result[1] if isinstance(result, tuple) else result) == value + 1).all()
    assert len(runs) == 2


def test_a_plan_holds_no_memory_and_frees_each_temporary_after_its_last_use():
    def chain(x):
        for _ in range(10):
            x = add(x, 1.0)
        return x

    fn, x = planned(chain), gl.zeros(1 << 16)
    for _ in range(2):
        before = gl.memory_info(reset_peak=True).allocated
        assert download(fn(x._array))[0] == 10
        assert gl.memory_info()[:2] == (before, before + 2 * x.nbytes)


def test_the_pipeline_cache_counts_planned_launches_and_can_be_cleared():
    x = gl.randn((3, 5), seed=0)
    gl.softmax(x)
    gl.clear_cache()
    for _ in range(3):
        assert_close(gl.softmax(x).numpy().sum(1), np.ones(3))
    assert gl.cache_info()[:2] == (2, 1)


def test_a_pose_or_a_lowered_limit_gets_plans_of_its_own(lower_limit):
    x = gl.ones((600, 4))

    def chosen():
        (launch,) = commands(lambda: gl.softmax(x, workgroup_size=64))
        return launch.source.text, launch.workgroups

    own = chosen()
    if "subgroup" in gl.device().features:
        assert "subgroup" in own[0] and posing_as(ANY_GPU, gl.device(), chosen)[0] != own[0]
    assert chosen() == own and own[1] == (600, 1, 1)
    lower_limit("max-compute-workgroups-per-dimension", 300)
    assert chosen()[1] == (300, 2, 1)


def test_the_plans_do_not_pile_up(monkeypatch):
    monkeypatch.setattr(plans, "_MOST_PLANS", 3)
    for rows in range(1, 9):
        gl.softmax(gl.ones((rows, 4)))
    assert 1 <= len(plans._plans) <= 3
