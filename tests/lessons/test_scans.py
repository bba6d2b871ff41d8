"""Lesson 17's scans agree with NumPy, and are clean under the checker."""

import numpy as np
import pytest
from checker_kit import needs

import gpulab as gl
from gpulab.lessons import scans


def random_words(length):
    """Values, and their exclusive scan, which wraps round."""
    values = np.random.default_rng(length).integers(2**32, size=length, dtype=np.uint32)
    return gl.tensor(values), values.cumsum(dtype=np.uint32) - values


@pytest.fixture(params=scans.METHODS)
def method(request):
    if request.param == "subgroups":
        needs("subgroup")
    return request.param


@pytest.mark.parametrize("items", [1, 3])
def test_a_scan_agrees_with_numpy(method, items):
    for length in (0, 1, 2, 255, 256, 257, 768, 769, 256 * 256 + 1):
        x, want = random_words(length)
        np.testing.assert_array_equal(scans.exclusive_scan(x, method, items).numpy(), want)


def test_a_scan_is_clean_with_any_subgroup_size(method):
    x, want = random_words(1601)
    for size in (4, 32, 128) if method == "subgroups" else (32,):
        report = gl.check(lambda: scans.exclusive_scan(x, method, items=3), size)
        assert report.ok and not report.warnings, report
        np.testing.assert_array_equal(report.result.numpy(), want)


def test_a_folded_grid_has_workgroups_to_spare(method, monkeypatch):
    monkeypatch.setattr(scans, "_MOST_WORKGROUPS_ACROSS", 3)
    x, want = random_words(4 * 256 - 5)
    report = gl.check(lambda: scans.exclusive_scan(x, method, items=1))
    assert report.ok and report.launches[0].grid.groups == 6
    np.testing.assert_array_equal(report.result.numpy(), want)


def test_the_default_needs_no_feature_and_takes_a_view(baseline):
    x, want = random_words(3001)
    np.testing.assert_array_equal(scans.exclusive_scan(x[1:]).numpy(), want[1:] - want[1])


def test_bad_arguments_are_refused():
    for x in (gl.zeros(4), gl.zeros((2, 2), dtype="uint32"), [1, 2]):
        with pytest.raises(gl.Error, match="uint32 tensor with one axis"):
            scans.exclusive_scan(x)
    x = gl.zeros(4, dtype="uint32")
    with pytest.raises(gl.Error, match="doubling, tree, subgroups"):
        scans.exclusive_scan(x, "serial")
    with pytest.raises(gl.Error, match="from 1 to 64"):
        scans.exclusive_scan(x, items=0)
