import numpy as np
import pytest
from lesson_kit import assert_clean_and_right
from numpy.lib.stride_tricks import sliding_window_view

import gpulab as gl
from gpulab.runtime.kernel import builtin


@pytest.mark.parametrize("size", [1, 3, 4])
def test_direct_convolution(rng, size):
    image = rng.standard_normal((3, 13, 37), np.float32)
    weight = rng.standard_normal((2, 3, size, size), np.float32)
    want = np.einsum("cyxij,fcij->fyx", sliding_window_view(image, (size, size), (1, 2)), weight)
    x, w, kernel = gl.tensor(image), gl.tensor(weight), builtin("lessons/conv_direct", size=size)
    sizes = {"channels": 3, "rows": 13, "cols": 37, "threads": want.shape[::-1]}
    assert_clean_and_right(lambda: kernel(x, w, gl.empty(want.shape), **sizes), want)
