"""Every request to the GPU is a command, so what is recorded once can be carried out again."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from op_checks import assert_close, commands

import gpulab as gl
from gpulab.runtime.commands import CheckRange, Copy, Dispatch, Download, Fill, Upload
from gpulab.runtime.encoder import UNIFORM_BYTES
from gpulab.runtime.queue import Queue
from gpulab.runtime.stream import intercept, issue


def test_nothing_goes_round_the_hook(halves):
    x, half = gl.randn((6, 9), seed=0, requires_grad=True), gl.zeros(9, "float16")
    rows, seen = gl.tensor([1, 5, 1]), []

    def work():
        gl.cross_entropy(x[rows], rows).backward()
        half[1:4] = np.ones(3)  # At an odd offset.
        gl.ones(5) + gl.arange(5)

    before = gl.device().queue.added
    intercept(work, seen.append)
    assert gl.device().queue.added == before
    assert {type(command) for command in seen} == {CheckRange, Copy, Dispatch, Fill, Upload}
    assert [type(command) for command in commands(lambda: gl.to_numpy(x, rows))] == [Download]


def test_a_recorded_step_is_right_on_new_indices(rng):
    def step(table, tokens, targets):
        loss = gl.cross_entropy(table[tokens], targets)
        loss.backward()
        return loss, table.grad

    def tensors(place):
        table = gl.randn((11, 7), seed=0, device=place, requires_grad=True)
        return table, gl.zeros(40, "int32", place), gl.zeros(40, "int32", place)

    inputs, results = tensors("gpu"), []
    recorded = commands(lambda: results.extend(step(*inputs)))
    assert not any(isinstance(command, Upload | Download) for command in recorded)
    for _ in range(3):
        on_cpu = tensors("cpu")
        for place, values in ((1, rng.integers(-11, 11, 40)), (2, rng.integers(7, size=40))):
            inputs[place].copy_(values), on_cpu[place].copy_(values)
        for command in recorded:
            issue(command)
        for got, want in zip(results, step(*on_cpu), strict=True):
            assert_close(got, want.numpy())
    inputs[2][3] = 7
    with pytest.raises(IndexError, match="target 7 is out of range"):
        for command in recorded:
            issue(command)


def test_uploaded_indices_are_checked_without_a_wait(monkeypatch):
    table, tokens = gl.randn((9, 4), seed=0, requires_grad=True), gl.tensor([[3, 0], [2, 1]])
    monkeypatch.setattr(Queue, "read", lambda *_: pytest.fail("It waited for the GPU."))
    gl.cross_entropy(table[tokens[1]], tokens[0]).backward()


def test_a_view_is_judged_by_its_own_indices():
    table, tokens = gl.arange(4), gl.tensor([1, 2, 99])
    assert table[tokens[:2]].tolist() == [1, 2]
    with pytest.raises(IndexError, match="Index 99"):
        table[tokens[1:]]


def test_consumers_nest_and_each_sees_its_own_kind():
    order = []

    def watcher(name):
        return lambda command: (order.append((name, type(command))), issue(command))

    def inner():
        return intercept(lambda: (gl.ones(2) + 1).tolist(), watcher("inner"), Dispatch)

    assert intercept(inner, watcher("outer"), Dispatch | Fill) == [2, 2]
    assert order == [("outer", Fill), ("inner", Dispatch), ("outer", Dispatch)]


def test_another_thread_is_not_intercepted():
    with ThreadPoolExecutor(1) as threads:
        future = intercept(lambda: threads.submit(lambda: gl.ones(2).tolist()), pytest.fail)
    assert future.result() == [1, 1]


@pytest.mark.parametrize("size", [1, 999, UNIFORM_BYTES // 4, UNIFORM_BYTES // 4 + 1])
def test_uploads_keep_their_place_in_the_order_and_their_values(size, rng):
    x, values, sums, wanted = gl.empty(size), np.empty(size, np.float32), [], []
    for _ in range(40):
        values[:] = rng.standard_normal(size)  # The same memory each time.
        sums.append(x.copy_(values) + gl.tensor(values))
        wanted.append(2 * values)
    np.testing.assert_array_equal(gl.to_numpy(*sums), wanted)


@pytest.mark.parametrize("dtype", ["float32", "float16", "int32", "uint32"])
@pytest.mark.parametrize("size", [0, 1, 7, 5003])
def test_a_fill_in_several_launches(size, dtype, lower_limit, request):
    if dtype == "float16":
        request.getfixturevalue("halves")
    lower_limit("max-storage-buffer-binding-size", 4096)
    np.testing.assert_array_equal(gl.full(size, 77, dtype), np.full(size, 77, dtype))
