import numpy as np
import pytest
from lesson_kit import assert_clean_and_right
from numpy.lib.stride_tricks import sliding_window_view

import gpulab as gl
from gpulab.runtime.kernel import builtin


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
