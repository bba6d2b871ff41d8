import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from op_checks import check_op

import gpulab as gl


def spans(size, window, stride, padding, ceil_mode):
    """Each window along one axis, as a slice of the image and a length with its padding."""
    count = (math.ceil if ceil_mode else math.floor)((size + 2 * padding - window) / stride) + 1
    for start in range(-padding, count * stride - padding, stride):
        if start < size:
            end = min(start + window, size + padding)
            yield slice(max(start, 0), end), end - start


def pool(x, op, window, stride, padding, ceil_mode, count_padding=False):
    rows, columns = (
        list(spans(*sides, ceil_mode))
        for sides in zip(x.shape[2:], window, stride, padding, strict=True)
    )
    out = np.zeros((*x.shape[:2], len(rows), len(columns)))
    for i, (down, height) in enumerate(rows):
        for j, (across, width) in enumerate(columns):
            values = x[:, :, down, across]
            padded_mean = values.sum((2, 3)) / (height * width)
            out[:, :, i, j] = padded_mean if count_padding else op(values, (2, 3))
    return out


def pairs(low, high):
    return st.tuples(st.integers(low, high), st.integers(low, high))


@pytest.mark.parametrize("place", ["gpu", "cpu"])
@given(pairs(4, 9), pairs(1, 4), pairs(1, 3), pairs(0, 2), st.booleans(), st.booleans())
def test_pooling(place, image, window, stride, padding, ceil_mode, count_padding):
    rng, shapes = np.random.default_rng(0), [(2, 3, *image)]
    options = (
        window,
        stride,
        tuple(min(p, w // 2) for p, w in zip(padding, window, strict=True)),
        ceil_mode,
    )
    check_op(
        lambda x: gl.max_pool2d(x, *options),
        lambda x: pool(x, np.max, *options),
        shapes,
        rng,
        place,
    )
    options = (*options, count_padding)
    check_op(
        lambda x: gl.avg_pool2d(x, *options),
        lambda x: pool(x, np.mean, *options),
        shapes,
        rng,
        place,
    )


def test_padding_never_wins(place):
    x = gl.tensor([[[[-1, -2], [-3, -np.inf]]]], device=place)
    want = [[-1, -1, -2], [-1, -1, -2], [-3, -3, -np.inf]]
    assert gl.max_pool2d(x, 2, 1, padding=1)[0, 0].tolist() == want


def test_nan_wins_and_the_first_of_a_tie_gets_the_gradient(place):
    x = gl.tensor([[[[1, np.nan, 5, 5], [9, 0, 5, 5]]]], device=place, requires_grad=True)
    y = gl.max_pool2d(x, 2)
    y.backward(gl.ones(y.shape, device=place))
    np.testing.assert_array_equal(y, [[[[np.nan, 5]]]])
    assert x.grad[0, 0].tolist() == [[0, 1, 1, 0], [0, 0, 0, 0]]


@pytest.mark.parametrize("op", [gl.max_pool2d, gl.avg_pool2d])
def test_no_images(op, place):
    x = gl.zeros((0, 2, 4, 4), device=place, requires_grad=True)
    op(x, 2).sum().backward()
    assert (op(x, 2).shape, x.grad.shape) == ((0, 2, 2, 2), x.shape)


def test_errors():
    with pytest.raises(ValueError, match="nothing but padding"):
        gl.max_pool2d(gl.ones((1, 1, 4, 4)), 2, padding=2)
    with pytest.raises(ValueError, match=r"avg_pool2d.*does not fit"):
        gl.avg_pool2d(gl.ones((1, 1, 4, 4)), 5)
