"""These run in Windows Python: `.ci/windows` provides one under Wine."""

import sys

import pytest

import gpulab as gl

collect_ignore_glob = [] if sys.platform == "win32" else ["*.py"]


@pytest.fixture(autouse=True)
def on_direct3d():
    assert gl.device().backend == "D3D12", "Run .ci/windows, or on Windows set GPULAB_DEVICE=d3d12."
