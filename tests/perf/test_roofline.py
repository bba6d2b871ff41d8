import numpy as np
import pytest
from perf_kit import words

import gpulab as gl
from gpulab.perf import roofline, sizing
from gpulab.perf.roofline import Roofline, measure_roofline
from gpulab.perf.timing import Timing
from gpulab.runtime.kernel import builtin


@pytest.fixture
def one_second(monkeypatch, lower_limit):
    """Every kernel takes a second, and the buffers are small."""
    lower_limit("max-storage-buffer-binding-size", 4 << 20)
    monkeypatch.setattr(sizing, "device_speed", lambda: 1e-4)
    timing = Timing(1.0, 1.0, 1.0, "gpu", "Card", False, 1, 1, 0.0)
    monkeypatch.setattr(roofline, "bench", lambda fn, seconds: (fn(), timing)[1])


def test_the_rates_count_the_work_that_the_kernels_do(one_second):
    roof = measure_roofline()
    threads = 256 * 64
    assert roof.bandwidth == 2 * (4 << 20)
    assert roof.flops == threads * 8 * 16 * 32 * 2  # Turns, steps, values, and two for an FMA.
    assert ("software adapter" in repr(roof)) == gl.device().is_software


def test_a_kernel_that_does_less_is_not_believed(one_second, monkeypatch):
    builtin = roofline.builtin
    monkeypatch.setattr(
        roofline, "builtin", lambda path, **c: builtin(path, **(c and c | {"steps": 1}))
    )
    with pytest.raises(gl.Error, match="fma kernel gave a wrong result"):
        measure_roofline()


def test_kernels_are_placed_under_the_roof():
    roof = Roofline(bandwidth=1e12, flops=20e12, device="Card", is_software=False)
    assert (roof.ridge, roof.shortest_time(1e12, 1e12), roof.shortest_time(4e13, 1)) == (20, 1, 2)
    figure = roof.plot({"add": (1e9, 1e10, 0.02), "matmul": (1e12, 1e9, 0.2)})
    points = [line.get_xydata()[0].tolist() for line in figure.axes[0].lines[1:]]
    assert points == [pytest.approx([0.1, 0.05]), pytest.approx([1000, 5])]
    assert "add: 50% | matmul: 25%" in words(figure)
    with pytest.raises(ValueError, match="copy needs"):
        roof.plot({"copy": (0, 8, 1)})


def test_its_kernels_are_clean_and_the_copy_moves_each_value_once():
    x, sums = gl.randn(2048, seed=0), gl.empty(256)
    copy = gl.check(lambda: builtin("roofline/copy")(x, gl.empty(x.size), threads=(256, 2)))
    assert copy.ok and copy.counts.global_loads == copy.counts.global_stores == x.size
    np.testing.assert_array_equal(copy.result, x)
    fma = builtin("roofline/fma", chains=2, steps=3)
    assert gl.check(lambda: fma(sums, turns=2, factor=1.0, term=1.0, threads=256)).ok
