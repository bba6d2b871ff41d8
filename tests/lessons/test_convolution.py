import numpy as np
import pytest
from lesson_kit import assert_clean_and_right
from matplotlib.figure import Figure
from numpy.lib.stride_tricks import sliding_window_view

import gpulab as gl
from gpulab.lessons.convolution import draw_taps
from gpulab.runtime.kernel import builtin


@pytest.mark.parametrize("size", [1, 3, 4])
def test_direct_convolution(rng, size):
    image = rng.standard_normal((3, 13, 37), np.float32)
    weight = rng.standard_normal((2, 3, size, size), np.float32)
    want = np.einsum("cyxij,fcij->fyx", sliding_window_view(image, (size, size), (1, 2)), weight)
    x, w, kernel = gl.tensor(image), gl.tensor(weight), builtin("lessons/conv_direct", size=size)
    sizes = {"channels": 3, "rows": 13, "cols": 37, "threads": want.shape[::-1]}
    assert_clean_and_right(lambda: kernel(x, w, gl.empty(want.shape), **sizes), want)


@pytest.mark.parametrize("dilation", [1, 4])
def test_a_students_own_weights_are_drawn_as_they_are_and_do_not_overlap(dilation):
    weights = np.array([[10, -12, 100], [0.25, -0.5, 1.5], [1 / 256, -0.0, 36]], np.float32)
    figure = Figure((3, 3))
    draw_taps(ax := figure.add_subplot(), weights, 1, dilation)
    drawn = [float(text.get_text()) for text in ax.texts]
    np.testing.assert_allclose(drawn, weights.ravel(), rtol=0.01)
    figure.draw_without_rendering()
    boxes = [text.get_window_extent() for text in ax.texts]
    assert [box.count_overlaps(boxes) for box in boxes] == [1] * 9
