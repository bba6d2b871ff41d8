import numpy as np
import pytest
from perf_kit import double, words

import gpulab as gl
from gpulab.perf import clock


@pytest.mark.parametrize("has_timestamps", [True, False])
def test_launches_are_counted_by_kernel_and_results_stay_right(monkeypatch, has_timestamps):
    monkeypatch.setattr(clock, "_CAPACITY", 6)
    if not has_timestamps:
        monkeypatch.setattr(clock, "tick_seconds", lambda device: None)
    x = gl.arange(9, dtype="float32")

    def step():
        y = x
        for _ in range(20):
            y = double(y)
        return (y[1:] + 1).numpy()

    result = gl.profile(step)
    assert {row.name: row.launches for row in result.rows} == {"main": 20, "elementwise/add": 1}
    assert result.rows[0].seconds >= result.rows[1].seconds > 0
    assert result.clock == ("gpu" if clock.tick_seconds(gl.device()) else "wall")
    np.testing.assert_array_equal(result.result, np.arange(1, 9) * 2**20 + 1)
    for text in (repr(result), result._repr_html_(), words(result.plot())):
        assert "elementwise/add" in text
        assert ("software adapter" in text) == gl.device().is_software
    assert "2 others ×21" in words(result.plot(most=1))


def test_the_warm_up_can_be_left_out_and_no_launch_is_no_error():
    calls = []
    result = gl.profile(lambda: calls.append(1), warm_up=False)
    assert (calls, result.rows, result.seconds) == ([1], [], 0)
    assert "No kernel" in repr(result)
    with pytest.raises(TypeError, match="lambda"):
        gl.profile(3)
