import zlib

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import gpulab as gl
from gpulab.ops.planned import forget_plans

# The same examples on every run. The first one compiles a kernel, so none has a deadline.
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=30,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def fresh_plans():
    """A test may change a limit or a threshold that an earlier one's plans were made under."""
    forget_plans()


@pytest.fixture
def rng(request):
    """Random numbers that differ from test to test, but not from run to run."""
    return np.random.default_rng(zlib.crc32(request.node.name.encode()))


@pytest.fixture(params=["gpu", "cpu"])
def place(request):
    """Each value of `device=`."""
    return request.param


@pytest.fixture
def baseline():
    """Makes the current device one with WebGPU's base limits, and no float16 or subgroups."""
    before = gl.device()
    yield gl.use_device(before, baseline=True)
    gl.use_device(before)


@pytest.fixture
def halves():
    """Skips the test on an adapter without float16."""
    if "shader-f16" not in gl.device().features:
        pytest.skip("this adapter has no float16 (shader-f16)")


@pytest.fixture
def lower_limit(monkeypatch):
    """lower_limit(name, value) makes the current device claim a smaller limit."""

    def lower(name, value):
        monkeypatch.setitem(gl.device().limits, name, value)
        gl.clear_cache()  # Or calls checked under the old limit would pass unchecked.

    return lower
