"""bench is held against a simulated GPU whose true times are known, and against the real one."""

import subprocess
import sys
import time
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gpulab as gl
from gpulab.display.units import format_rate, format_time
from gpulab.perf import clock, stopwatch, timing

MICRO = 1e-6


class SimulatedGpu:
    """A host and a GPU with their own times. Launches wait in batches, as the runtime's do."""

    name, is_software = "Simulated", False

    def __init__(self, monkeypatch, tick, true_tick):
        self.now = self.busy_until = self.kernel_time = 0.0
        self.batch, self.batch_size, self.calls = [], 8, 0
        gpu = self

        class Stamps:
            def __init__(self, device):
                self.times = []

            def mark(self):
                gpu.batch.append(self.times)

            def ticks(self):
                return np.array(self.times) / true_tick

        for module in (timing, stopwatch):
            monkeypatch.setattr(module, "time", SimpleNamespace(perf_counter=lambda: self.now))
        monkeypatch.setattr(timing, "Stamps", Stamps)
        monkeypatch.setattr(timing, "tick_seconds", lambda device: tick)
        monkeypatch.setattr(timing, "submit", self.submit)
        monkeypatch.setattr(timing, "wait", self.wait)
        monkeypatch.setattr(timing, "_kernel_time", lambda fn, calls: self.kernel_time)

    def launch(self, host, kernel):
        if len(self.batch) >= self.batch_size:
            self.submit()
            self.batch_size = min(2 * self.batch_size, 128)
        self.now, self.kernel_time, self.calls = self.now + host, kernel, self.calls + 1
        self.batch.append(kernel)

    def submit(self, device=None):
        self.now += 100 * MICRO * bool(self.batch)
        self.busy_until = max(self.busy_until, self.now)
        for item in self.batch:
            if isinstance(item, list):
                item.append(self.busy_until)
            else:
                self.busy_until += item
        self.batch = []

    def wait(self, device=None):
        self.submit()
        self.now, self.batch_size = self.busy_until + 100 * MICRO, 8

    def bench(self, fn, seconds=0.25):
        return timing.time_warm(fn, timing.FirstCall(0.0, False, self), seconds)


@pytest.fixture
def simulated(monkeypatch):
    return lambda tick=1e-9, true_tick=None: SimulatedGpu(monkeypatch, tick, true_tick or tick)


@pytest.mark.parametrize("tick", [1e-9, 52.08e-9])
@pytest.mark.parametrize(("host", "kernel"), [(10, 50), (40, 50), (100, 150), (150, 3000)])
def test_a_gpu_bound_loop_gives_the_kernels_time(simulated, tick, host, kernel):
    gpu = simulated(tick)
    result = gpu.bench(lambda: gpu.launch(host * MICRO, kernel * MICRO))
    assert result.median == pytest.approx(kernel * MICRO, rel=0.01)
    assert result.clock == "gpu"
    assert gpu.now < 0.35


def test_a_host_bound_loop_gives_the_hosts_time_and_the_kernels_beside_it(simulated):
    gpu = simulated()
    result = gpu.bench(lambda: gpu.launch(100 * MICRO, 50 * MICRO))
    assert result.median == pytest.approx(100 * MICRO, rel=0.03)
    assert (result.clock, result.kernel_time) == ("wall", 50 * MICRO)
    assert "kernels alone take 50 µs" in repr(result)


def test_a_readback_counts_the_whole_round_trip(simulated):
    gpu = simulated()
    result = gpu.bench(lambda: (gpu.launch(60 * MICRO, 500 * MICRO), gpu.wait()))
    assert result.median == pytest.approx((60 + 100 + 500 + 100) * MICRO, rel=0.01)


@pytest.mark.parametrize(("tick", "true_tick"), [(None, None), (1e-9, 40e-9), (40e-9, 1e-9)])
def test_without_good_timestamps_the_wall_clock_is_used(simulated, tick, true_tick):
    gpu = simulated(tick, true_tick)
    result = gpu.bench(lambda: gpu.launch(20 * MICRO, 400 * MICRO))
    assert result.clock == "wall"
    assert result.median == pytest.approx(400 * MICRO, rel=0.03)


@pytest.mark.parametrize(("kernel", "calls"), [(3.0, 1), (0.1, 3)])
def test_a_slow_kernel_is_called_only_a_few_times(simulated, kernel, calls):
    gpu = simulated()
    result = gpu.bench(lambda: gpu.launch(100 * MICRO, kernel))
    assert (gpu.calls, result.samples) == (calls, calls)
    assert result.median == pytest.approx(kernel)


@given(st.floats(0.5e-9, 100e-9), st.integers(0, 1000))
def test_the_bounds_on_a_tick_hold_however_late_the_host_wakes(tick, seed):
    rng = np.random.default_rng(seed)
    delays = rng.exponential(1e-4, (300, 3)) + (rng.random((300, 3)) < 0.05) * 0.01
    before, marked, after = np.cumsum(delays).reshape(-1, 3).T
    shortest, longest = clock.tick_bounds(marked / tick, before, after)
    assert tick * 0.995 < shortest <= tick <= longest < tick * 1.005


def test_a_clock_that_stands_still_or_changes_pace_is_refused():
    before = np.arange(20) * 1e-3
    assert clock.tick_bounds(np.zeros(20), before, before + 1e-5) is None
    assert clock.tick_bounds(np.arange(20.0) ** 2, before, before + 1e-5) is None


def test_stamps_keep_their_order_past_one_query_set(monkeypatch):
    if "timestamp-query" not in gl.device().features:
        pytest.skip("this adapter has no timestamps (timestamp-query)")
    monkeypatch.setattr(clock, "_CAPACITY", 4)
    stamps = clock.Stamps(gl.device())
    for _ in range(11):
        stamps.mark()
    ticks = stamps.ticks()
    assert len(ticks) == 11
    assert (np.diff(ticks) >= 0).all()


def test_a_timing_names_its_device_and_keeps_compiling_apart():
    x = gl.ones(64)
    gl.clear_cache()
    cold, warm = (gl.bench(lambda: x + x, seconds=0.02) for _ in range(2))
    assert 0 < cold.low <= cold.median <= cold.high
    assert cold.compile_time > 0 == warm.compile_time
    assert (cold.device, cold.is_software) == (gl.device().name, gl.device().is_software)
    assert ("software adapter" in repr(cold)) == gl.device().is_software


def test_time_on_the_host_is_never_left_out():
    x = gl.ones(64)
    result = gl.bench(lambda: (time.sleep(0.004), x + x), seconds=0.03)
    assert result.median >= 0.004


def test_a_copy_is_the_devices_work_and_numpy_is_not():
    x, y, on_cpu = gl.ones(64), gl.zeros(64), gl.ones(64, device="cpu")
    for fn in (x.numpy, lambda: y.copy_(x)):
        assert gl.bench(fn, seconds=0).device == gl.device().name
    result = gl.bench(lambda: on_cpu + on_cpu, seconds=0)
    assert (result.device, result.is_software, result.clock) == ("the CPU", False, "wall")


def test_timing_numpy_opens_no_adapter():
    code = (
        "import gpulab as gl, gpulab.runtime.device as d; d.choose_adapter = None; "
        "print(gl.bench(lambda: sum(range(9)), seconds=0).device)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "the CPU"


def test_the_device_works_after_a_function_fails_midway():
    x, calls = gl.ones(4), iter(range(3))
    with pytest.raises(StopIteration):
        gl.bench(lambda: x + next(calls))
    assert (x + x).tolist() == [2] * 4


@pytest.mark.parametrize("seconds", [-1, float("nan"), float("inf"), "1"])
def test_bad_arguments_are_refused(seconds):
    with pytest.raises(gl.Error, match="seconds"):
        gl.bench(lambda: None, seconds=seconds)
    with pytest.raises(TypeError, match="lambda"):
        gl.bench(np.ones(3))


def test_units():
    times = [format_time(t) for t in (0, 1.234e-3, 999.7e-6, 125e-6, 1234.5)]
    assert times == ["0 ns", "1.23 ms", "1 ms", "125 µs", "1230 s"]
    assert format_rate(41.7e12, "FLOP") == "41.7 TFLOP/s"
