"""Measuring a function leaves its state as it was, and checks it again after timing."""

import copy
import itertools

import pytest
from training import OPTIMIZERS, Net, train, values

import gpulab as gl

SPACE = {"size": [1, 2]}
TOOLS = {
    "sweep": lambda fn, want: gl.sweep(fn, SPACE, want, seconds=0.01, progress=False),
    "autotune": lambda fn, want: gl.autotune(fn, SPACE, want, seconds=0.2, progress=False),
}


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GPULAB_CACHE_DIR", str(tmp_path))


@pytest.mark.parametrize("kind", OPTIMIZERS)
@pytest.mark.parametrize("tool", TOOLS)
@pytest.mark.parametrize("steps", [0, 2])
def test_training_is_where_it_was(tool, kind, steps, place):
    model = Net(place)
    optimizer = OPTIMIZERS[kind](model.parameters())
    train(model, optimizer, steps)

    def everything():
        grads = [p.grad if p.grad is None else p.grad.tolist() for p in model.parameters()]
        return values(model), values(optimizer), grads

    gl.seed(1)
    want = train(*copy.deepcopy((model, optimizer)), 1, seed=None).item()
    before = everything()
    gl.seed(1)
    result = TOOLS[tool](lambda size: train(model, optimizer, 1, seed=None), want)
    assert tool == "autotune" or [row.status for row in result.rows] == ["ok", "ok"]
    assert everything() == before
    assert gl.randn(3).tolist() == gl.randn(3, seed=1).tolist()


def test_a_step_that_only_the_timed_calls_take_is_undone():
    model, calls = Net(), itertools.count()
    optimizer = OPTIMIZERS["adamw"](model.parameters())
    before = values(model), values(optimizer)

    def accumulate(size):
        model(gl.ones((4, 4))).sum().backward()
        if next(calls) % 2:
            optimizer.step()

    TOOLS["sweep"](accumulate, None)
    assert (values(model), values(optimizer)) == before


@pytest.mark.parametrize("fault", ["wrong value", "stops writing"])
def test_a_function_that_goes_wrong_later_is_wrong(fault):
    x, y, calls = gl.ones(4), gl.empty(4), itertools.count(1)

    def tires(size):
        if next(calls) < 4:
            return y.copy_(x * 2)
        return x * 3 if fault == "wrong value" else y

    (row,) = gl.sweep(tires, {"size": [1]}, [2.0] * 4, seconds=0.05, progress=False).rows
    assert (row.status, row.timing) == ("wrong", None)
    assert "after it was timed" in row.message


def test_what_a_function_prepares_once_survives_the_second_check():
    x, prepared = gl.ones(4), []

    def lazy(size):
        if not prepared:
            prepared.append(x * 2)
        return prepared[0] + 1

    assert [row.status for row in TOOLS["sweep"](lazy, [3.0] * 4).rows] == ["ok", "ok"]
