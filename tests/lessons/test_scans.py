"""Lesson 17's scans agree with NumPy, and are clean under the checker."""

import numpy as np
import pytest
from checker_kit import needs

import gpulab as gl
from gpulab.lessons import scans, scans_pictures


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


def test_the_sweep_is_right_in_every_setting():
    rows = scans.scan_methods(quick=True).rows
    assert len(rows) >= 2 and {row.status for row in rows} == {"ok"}


@pytest.mark.parametrize("drawn", scans.METHODS)
def test_the_drawn_additions_make_a_scan(drawn):
    values = np.random.default_rng(0).integers(100, size=16)
    cells = values.copy()
    for pairs in scans_pictures.additions(drawn, 16):
        senders, receivers = np.transpose(pairs)
        np.add.at(cells, receivers, cells[senders])
    np.testing.assert_array_equal(cells, values.cumsum())


def test_the_counts_that_the_lesson_quotes():
    for drawn, quoted in {"doubling": (1793, 8), "tree": (502, 15)}.items():
        rounds = scans_pictures.additions(drawn, 256)
        assert (sum(map(len, rounds)), len(rounds)) == quoted
    full = gl.empty(2**24, dtype="uint32")
    launches = gl.estimate(lambda: scans.exclusive_scan(full)).launches
    assert sum(launch.name.startswith("lessons/scan") for launch in launches) == 5


def test_chained_blocks_end_in_order_or_deadlock():
    assert scans_pictures.chained_times([0, 1, 2, 3], room=2) == {
        0: (0, 0, 4),
        1: (1, 0, 5),
        2: (0, 4, 8),
        3: (1, 5, 9),
    }
    assert scans_pictures.chained_times([2, 3, 0, 1], room=2) == {2: (0, 0, None), 3: (1, 0, None)}
    assert all(end for _, _, end in scans_pictures.chained_times([2, 3, 0, 1], room=3).values())
    with pytest.raises(gl.Error, match="order must hold"):
        scans_pictures.plot_waiting([[1, 1]])
