"""Windows and macOS reset a GPU that one batch keeps busy for seconds."""

from types import SimpleNamespace

import numpy as np
import pytest

import gpulab as gl
from gpulab.drivers.adapters import Adapter
from gpulab.drivers.budgets import LARGE_BATCH_BYTES, MIB, SMALL_BATCH_BYTES
from gpulab.perf import sizing
from gpulab.runtime.commands import Copy
from gpulab.runtime.device import Device
from gpulab.runtime.encoder import Encoder
from gpulab.runtime.stream import issue

NAIVE_FLOPS = 0.5e12 / 100  # The naive rung, on a GPU a hundred times slower than an H100.


@pytest.fixture
def batches(monkeypatch):
    """batches(budget) is a new device, and a list of the launches and copies in each batch."""

    def watch(budget):
        monkeypatch.setattr(Adapter, "batch_bytes", budget)
        device, counts = Device(gl.device()._adapter), [0]
        submit, dispatch, copy = Encoder.submit, Encoder.dispatch, Encoder.copy

        def submitted(encoder):
            submit(encoder)
            counts.append(0)

        def dispatched(encoder, pipeline, ranges, uniforms, grid):
            dispatch(encoder, pipeline, ranges, uniforms, (1, 1, 1))  # The rest is only counted.
            counts[-1] += 1

        def copied(*arguments):
            counts[-1] += 1
            copy(*arguments)

        for name, step in ("submit", submitted), ("dispatch", dispatched), ("copy", copied):
            monkeypatch.setattr(Encoder, name, step)
        return device, counts

    return watch


def multiply_often(device, side, times):
    x = gl.empty((side, side), device=device)
    for _ in range(times):
        gl.matmul(x, x, kernel="naive")
    device.queue.wait()


@pytest.mark.parametrize("side", [64, 200, 512])
def test_a_batch_of_products_stays_short_on_a_slow_gpu(batches, side):
    device, counts = batches(SMALL_BATCH_BYTES)
    multiply_often(device, side, 200)
    assert sum(counts) == 200
    assert max(counts) * 2 * side**3 / NAIVE_FLOPS < 0.2


@pytest.mark.parametrize(("budget", "side"), [(SMALL_BATCH_BYTES, 16), (LARGE_BATCH_BYTES, 512)])
def test_small_work_and_fast_cards_keep_their_long_batches(batches, budget, side):
    device, counts = batches(budget)
    multiply_often(device, side, 130)
    assert counts[:4] == [8, 24, 40, 56]


@pytest.mark.parametrize(("size", "is_light"), [(64, True), (1 << 21, False)])
def test_only_a_light_replay_goes_in_one_batch(batches, size, is_light):
    device, counts = batches(LARGE_BATCH_BYTES)

    @gl.capture
    def chain(x):
        for _ in range(40):
            x = x + 1
        return x

    x = gl.zeros(size, device=device)
    for _ in range(4):
        device.queue.wait()
        counts[:] = [0]
        chain(x)
    device.queue.wait()
    assert sum(counts) == 40 and (counts[0] == 40 if is_light else counts[0] < 16)


def test_a_card_that_is_measured_to_be_slow_gets_short_batches(batches, monkeypatch):
    device, counts = batches(LARGE_BATCH_BYTES)
    monkeypatch.setattr(sizing, "measure_speed", lambda product_seconds: 0.01)
    sizing._speed_of(device)
    multiply_often(device, 512, 50)
    assert max(counts) == 3


def test_copies_count_too(batches):
    device, counts = batches(SMALL_BATCH_BYTES)
    x, y = (gl.empty(5 * MIB // 4, device=device) for _ in range(2))
    for _ in range(7):
        issue(Copy(x._array, y._array))
    device.queue.wait()
    assert (sum(counts), max(counts)) == (7, 2)


def test_results_are_right_wherever_a_batch_ends(monkeypatch, rng):
    monkeypatch.setattr(Adapter, "batch_bytes", 1000)
    device = Device(gl.device()._adapter)
    total, want = gl.zeros(100, device=device), np.zeros(100)
    for factor in range(60):
        values = rng.integers(9, size=100).astype(np.float32)
        total, want = total + gl.tensor(values, device=device) * factor, want + values * factor
    np.testing.assert_array_equal(total.numpy(), want)


@pytest.mark.parametrize("kind", ["DiscreteGPU", "IntegratedGPU", "Unknown", "CPU"])
def test_only_a_card_starts_with_long_batches(kind):
    adapter = Adapter(
        "", "", "", False, {}, frozenset(), SimpleNamespace(info={"adapter_type": kind})
    )
    assert (adapter.batch_bytes == LARGE_BATCH_BYTES) == (kind == "DiscreteGPU")
