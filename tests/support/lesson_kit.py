"""What the tests of the lessons' shaders share."""

import numpy as np

import gpulab as gl


def assert_clean_and_right(launch, want, subgroup_size=32):
    report = gl.check(launch, subgroup_size)
    assert report.ok, report
    np.testing.assert_allclose(report.result.numpy(), want, atol=1e-4)
    np.testing.assert_allclose(launch().numpy(), want, atol=1e-4)
