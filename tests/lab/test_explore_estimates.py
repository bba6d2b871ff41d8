import re
from html import unescape

import numpy as np
import pytest

import gpulab as gl
from gpulab.estimator.session import Effort
from gpulab.lab.explore import estimates
from gpulab.runtime.kernel import builtin

BARE = {"seconds": 0, "result": False, "error": False, "source": False}


def unzip(x, stride):
    grid = min(x.size, 65536), max(x.size // 65536, 1)
    kernel = builtin("lessons/unzip", stride=stride)
    return kernel(x, gl.empty(x.size), records=x.size // stride, threads=grid)


def text(widget):
    return unescape(re.sub("<[^>]*>", "", widget.static().data))


@pytest.fixture
def x(monkeypatch):
    monkeypatch.setattr(estimates, "_FIRST_SURVEY", 1e9)
    return gl.ones(256)


def test_what_the_kernel_waits_for_moves_with_the_slider(x):
    large = gl.empty(2**21)
    widget = gl.explore(
        lambda stride: unzip(x, stride),
        {"stride": [1, 32]},
        estimate=lambda stride: unzip(large, stride),
        gpu="H200",
        recorded="stride",
        **BARE,
    )
    assert "H200, at full size" in text(widget) and "mostly for launching" in text(widget)
    view = widget.set(stride=32)
    assert "waiting for sectors through the cache" in text(widget)
    assert view.estimate.seconds == gl.estimate(lambda: unzip(large, 32), "H200").seconds
    assert list(view.images) == ["timing", "recorded"]


def test_with_no_recording_a_software_adapter_gets_a_whole_curve(x):
    def fn(stride):
        return unzip(x, stride) if stride != 3 else 1 / 0

    widget = gl.explore(
        fn,
        {"stride": [1, 2, 3, 4, 8]},
        np.ones(256),
        restrictions=lambda stride: stride != 4,
        **BARE,
    )
    assert widget.shown.estimate.seconds == gl.estimate(lambda: fn(1)).seconds
    assert ("estimated" in widget.shown.images) == gl.device().is_software
    if gl.device().is_software:
        plot = widget._plots["estimated"]
        panel = plot._sweep.panel()
        assert panel.title.startswith("Estimated for NVIDIA H100")
        assert [row.status for row in panel.rows] == ["ok", "ok", "error", "illegal", "ok"]
        assert panel.rows[4].timing.median == gl.estimate(lambda: fn(8)).seconds
    assert len(widget.sweep.rows) == 1  # Estimates never pass for timings.


def test_an_estimate_that_fails_leaves_the_rest(x, monkeypatch):
    def explore(**settings):
        return gl.explore(lambda stride: unzip(x, stride) * 2, {"stride": [1]}, **BARE, **settings)

    widget = explore(estimate=lambda: {}["<b>"])
    assert widget.shown.status == "ok" and "No estimate. KeyError: '<b>'" in text(widget)
    assert "stimate" not in text(explore(estimate=False))
    monkeypatch.setattr(estimates, "_EFFORT", Effort(launches=1))
    assert "No estimate. It would take too long" in text(explore())
    with pytest.raises(gl.Error, match="estimate is True, False, or a function"):
        explore(estimate="H100")
