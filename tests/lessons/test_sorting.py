"""Lesson 18's kernels against NumPy and under the checker, and what its pictures show."""

import numpy as np
import pytest

import gpulab as gl
from gpulab import course
from gpulab.lessons import sorting
from gpulab.runtime.kernel import builtin


def awkward_keys(n):
    """Random keys, of which a third are 0 or equal to the scatter's padding."""
    rng = np.random.default_rng(n)
    keys = rng.integers(2**32, size=n, dtype=np.uint32)
    keys[::3] = rng.choice([0, 2**32 - 1], keys[::3].size)
    return keys


@pytest.mark.parametrize("bits", [8, 11])
def test_the_radix_sort_agrees_with_numpy(bits):
    for n in (1, 1024, 3001):
        keys = awkward_keys(n)
        np.testing.assert_array_equal(sorting._radix_sort(gl.tensor(keys), bits), np.sort(keys))


@pytest.mark.parametrize(
    ("n", "bits", "shift", "block"), [(3, 1, 31, 128), (1301, 4, 9, 384), (2051, 11, 22, 1024)]
)
def test_a_radix_pass_is_stable_and_clean(n, bits, shift, block):
    keys, blocks = awkward_keys(n), -(-n // block)
    digits, table = (keys >> shift) % 2**bits, np.zeros((2**bits, blocks), np.uint32)
    np.add.at(table, (digits, np.arange(n) // block), 1)
    x, starts = gl.tensor(keys), gl.tensor(table.cumsum(dtype=np.uint32) - table.ravel())
    count = builtin("lessons/radix_count", bits=bits, items=block // 128)
    scatter = builtin("lessons/radix_scatter", bits=bits, items=block // 128)
    assert scatter.compile().interface.workgroup_bytes <= 16384

    def both():
        launch = {"n": n, "shift": shift, "workgroups": blocks}
        counts = count(x, gl.empty(table.size, dtype="uint32"), **launch)
        return counts, scatter(x, starts, gl.empty(n, dtype="uint32"), **launch)

    report = gl.check(both, atomic_order="reverse")
    assert report.ok and not report.warnings, report
    np.testing.assert_array_equal(report.result[0], table.ravel())
    np.testing.assert_array_equal(report.result[1], keys[np.argsort(digits, kind="stable")])


@pytest.mark.parametrize("mask", [1, 7, 256, 511])
def test_a_step_of_the_network_orders_its_pairs_and_is_clean(mask):
    want = awkward_keys(301)
    x = gl.tensor(want)
    for low in (i for i in range(301) if i < i ^ mask < 301):
        want[low], want[low ^ mask] = sorted((want[low], want[low ^ mask]))
    step = builtin("lessons/bitonic_step")
    report = gl.check(lambda: step(x, n=301, mask=mask, threads=301))
    assert report.ok and not report.warnings, report
    np.testing.assert_array_equal(report.result, want)


@pytest.mark.parametrize("bits", [0, 12])
def test_a_digit_of_a_width_that_cannot_work_is_refused(bits):
    with pytest.raises(gl.Error, match="from 1 to 11 bits"):
        builtin("lessons/radix_count", bits=bits, items=1).compile()


def test_the_sweep_finds_its_sort_right():
    assert [row.status for row in sorting.radix_bits(quick=True).rows] == ["ok"]


def texts(figure):
    return [text.get_text() for text in figure.axes[0].texts]


def test_the_network_is_drawn_with_the_keys_after_each_step():
    drawn = [
        text for text in texts(sorting.plot_network([4, 3, 2, 1], [1, 3, 1])) if text.isdigit()
    ]
    assert "".join(drawn) == "4321" + "3412" + "2143" + "1234"


def test_the_table_is_drawn_with_its_counts_and_their_scan():
    drawn = texts(sorting.plot_table([1, 0, 1, 0, 0, 2], block=3))
    counts, starts = ("".join(drawn[: drawn.index(title)][-6:]) for title in ("counts", "starts"))
    assert (counts, starts) == ("122001", "013555")


def test_a_merge_is_drawn_with_ties_going_to_a():
    ranks = [text for text in texts(sorting.plot_merge([1, 5], [5, 7])) if text[-1].isdigit()]
    assert [text for text in ranks if "+" in text] == ["0 + 0", "1 + 0", "0 + 2", "1 + 2"]
    path = sorting.plot_merge_path([1, 5], [5, 7], each=2).axes[0].lines[0]
    assert path.get_xydata().tolist() == [[0, 0], [0, 1], [0, 2], [1, 2], [2, 2]]


def test_a_wrong_key_is_explained_by_the_two_floats_that_it_misorders():
    exercise = course.find("sortable_keys")
    verdict = exercise.judge(exercise.solution.replace("bits > top", "bits >= top"))
    assert "0.0 equals -0.0, but their keys are 0x80000000 and 0x7fffffff" in verdict.reasons[0]
