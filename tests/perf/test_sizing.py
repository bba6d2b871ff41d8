"""Sizes are held against the recorded times of a real card, scaled to a slower one."""

import re

import nbformat
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gpulab as gl
from gpulab.benchmarks import cases
from gpulab.lessons.record import SWEEPS
from gpulab.paths import NOTEBOOKS
from gpulab.perf import sizing
from gpulab.perf.sizing import fitting_size, measure_speed


@pytest.fixture
def at_speed(monkeypatch):
    return lambda speed: monkeypatch.setattr(sizing, "device_speed", lambda: speed)


@given(st.floats(1e-3, 0.2), st.floats(1e-4, 0.3), st.sampled_from([1, 2, 3]))
def test_the_size_is_the_largest_that_takes_a_fifth_of_a_second(speed, h100_seconds, power):
    size = fitting_size([4, 64, 16, 256, 1], h100_seconds=h100_seconds, power=power, speed=speed)

    def seconds(size):
        return h100_seconds / speed * (size / 256) ** power

    assert size == 1 or seconds(size) <= 0.2001
    assert size == 256 or seconds(4 * size) > 0.1999


def test_a_fast_card_gets_the_largest_and_a_cpu_the_smallest():
    assert fitting_size([512, 4096], h100_seconds=0.27, power=3, speed=0.3) == 4096
    assert fitting_size([10, 100], h100_seconds=1e-9, speed=1 / 2000) == 10
    with pytest.raises(gl.Error, match="one or more sizes"):
        fitting_size([], h100_seconds=1)


@pytest.mark.parametrize("wait", [0.0001, 0.001])
@pytest.mark.parametrize("speed", [1, 1 / 7, 1 / 100, 1 / 20_000])
def test_measuring_is_brief_and_errs_on_the_slow_side(speed, wait):
    times = []

    def product_seconds(side):
        times.append(0.0056 * (side / 2048) ** 3 / speed + wait)  # 5.6 ms is the H100's.
        return times[-1]

    assert 0.8 * speed < measure_speed(product_seconds) < 1.01 * speed
    assert max(times) < 0.05


def test_the_measurement_is_made_once_and_no_tool_sees_it():
    sizing._speed_of.cache_clear()
    profile = gl.profile(sizing.device_speed, warm_up=False)
    assert profile.launches == 0 and 0 < profile.result == sizing.device_speed()


class Asked(Exception):
    """Stops a sweep once it has asked for its size."""


@pytest.mark.parametrize("name", SWEEPS)
def test_a_sweep_keeps_its_recorded_size_and_shrinks_for_a_slow_gpu(monkeypatch, name):
    def stop(sizes, speed=None, **cost):
        raise Asked(sizes, cost)

    monkeypatch.setattr(sizing, "fitting_size", stop)
    monkeypatch.setattr("gpulab.benchmarks.ports.fitting_size", stop)
    monkeypatch.setattr("gpulab.benchmarks.ports._speed", lambda backend: 1)
    with pytest.raises(Asked) as asked:
        SWEEPS[name](False)
    sizes, cost = asked.value.args
    full, small = (fitting_size(sizes, speed=speed, **cost) for speed in (0.5, 0.01))
    assert full == max(sizes)
    assert 100 * cost["h100_seconds"] * (small / full) ** cost.get("power", 1) < 0.25

    recording = gl.load_sweep(name)
    stated = {int(n.replace(",", "")) for n in re.findall(r"\d[\d,]*", recording.description)}
    assert name == "pipeline_cache" or stated & {full, full + 2, full * full}
    slowest = max(row.timing.median for row in recording.rows if row.timing)
    assert 100 * slowest * (small / full) ** cost.get("power", 1) < 0.25


def test_the_benchmarks_keep_their_published_sizes_and_shrink_for_a_slow_gpu(at_speed):
    def names():
        return {case.name for group in cases.GROUPS.values() for case in group(False)}

    at_speed(0.8)
    published = {"matmul 4096³, naive", "add_rms_norm 262144×128", "softmax 16384×4096"}
    assert names() >= published | {"conv2d 32×64×56×56, 64 3×3"}
    at_speed(0.01)
    assert "matmul 512³, naive" in names()  # At 5 GFLOP/s, 1024³ would take 0.43 s.


@pytest.mark.parametrize("path", sorted(NOTEBOOKS.glob("*.ipynb")), ids=lambda path: path.stem)
def test_no_lesson_sizes_its_work_by_the_kind_of_adapter(path):
    cells = [cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    assert not any("is_software" in source for source in cells)
