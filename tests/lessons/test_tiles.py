"""The shaders and recorded sweeps of lessons 5 to 9."""

import numpy as np
import pytest
from checker_kit import needs
from numpy.lib.stride_tricks import sliding_window_view

import gpulab as gl
from gpulab.lessons.sweeps.tiles import SWEEPS
from gpulab.runtime.kernel import builtin


def assert_clean_and_right(launch, want, subgroup_size=32):
    report = gl.check(launch, subgroup_size)
    assert report.ok, report
    np.testing.assert_allclose(report.result.numpy(), want, atol=1e-4)
    np.testing.assert_allclose(launch().numpy(), want, atol=1e-4)


@pytest.mark.parametrize("halo", [1, 4])
@pytest.mark.parametrize("tile", [None, 4, 16])
def test_brightest(rng, tile, halo):
    image = rng.standard_normal((19, 35), np.float32) - 5
    x, tiled = gl.tensor(image), {"tile": tile, "barrier": True} if tile else {}
    kernel = builtin(f"lessons/brightest_{'tiled' if tile else 'direct'}", halo=halo, **tiled)
    want = sliding_window_view(np.pad(image, halo, "edge"), (2 * halo + 1,) * 2).max(axis=(2, 3))
    assert_clean_and_right(
        lambda: kernel(x, gl.empty((19, 35)), rows=19, cols=35, threads=(35, 19)), want
    )


@pytest.mark.parametrize("subgroup_size", [None, 4, 32, 128])
def test_block_sums_on_a_folded_grid_with_a_workgroup_to_spare(rng, subgroup_size):
    if subgroup_size:
        needs("subgroup")
    values = rng.standard_normal(901, np.float32)
    x, shader = gl.tensor(values), "lessons/block_sum" + "_subgroups" * bool(subgroup_size)
    kernel = builtin(shader, workgroup_size=64, items=3)
    want = np.add.reduceat(values, range(0, 901, 192))
    assert_clean_and_right(
        lambda: kernel(x, gl.empty(5), n=901, workgroups=(3, 2)), want, subgroup_size or 32
    )


@pytest.mark.parametrize("size", [1, 3, 4])
def test_direct_convolution(rng, size):
    image = rng.standard_normal((3, 13, 37), np.float32)
    weight = rng.standard_normal((2, 3, size, size), np.float32)
    want = np.einsum("cyxij,fcij->fyx", sliding_window_view(image, (size, size), (1, 2)), weight)
    x, w, kernel = gl.tensor(image), gl.tensor(weight), builtin("lessons/conv_direct", size=size)
    sizes = {"channels": 3, "rows": 13, "cols": 37, "threads": want.shape[::-1]}
    assert_clean_and_right(lambda: kernel(x, w, gl.empty(want.shape), **sizes), want)


@pytest.mark.parametrize("name", SWEEPS)
def test_sweep_agrees_with_its_reference(name):
    if name == "sum_subgroups":
        needs("subgroup")
    assert {row.status for row in SWEEPS[name](True).rows} == {"ok"}
