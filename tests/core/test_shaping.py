import numpy as np
import pytest
from op_checks import check_op

import gpulab as gl


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_stack_split_and_swapaxes(axis, place, rng):
    def with_library(lib):
        return lambda a, b: (
            lib.stack([a, b, a], axis),
            *lib.split(a, 2, axis),
            *lib.split(b, [1, -1], axis),
            a.swapaxes(axis, 1),
        )

    check_op(with_library(gl), with_library(np), [(4, 6, 8)] * 2, rng, place)


def test_clip(place, rng):
    def with_library(lib):
        return lambda x, low, high: (
            lib.clip(x, low, high),
            lib.clip(x, -0.5, None),
            lib.clip(x, None, high),
        )

    check_op(with_library(gl), with_library(np), [(5, 7), (7,), (5, 1)], rng, place)
    assert gl.clip(gl.tensor([-(2**30) - 1, 9], device=place), -(2**31), 3).tolist() == [
        -(2**30) - 1,
        3,
    ]
    x = gl.tensor([0.0, 1.0, np.nan], device=place, requires_grad=True)
    np.testing.assert_array_equal(y := gl.clip(x, 0, 1), x)
    y.sum().backward()
    assert x.grad.tolist()[:2] == [1, 1]  # As in PyTorch, a value on a bound keeps its gradient.


def test_a_tensor_like_another(place):
    x = gl.ones((2, 0, 3), "int32", place)
    for y in gl.zeros_like(x), gl.empty_like(x):
        assert (y.shape, y.dtype, y.device) == (x.shape, x.dtype, place)
    y = gl.zeros_like(gl.arange(2), "float32", place, requires_grad=True)
    assert (y.tolist(), y.device, y.requires_grad) == ([0, 0], place, True)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda x: gl.stack([]), "some tensors"),
        (lambda x: gl.stack([x, x.T]), r"\(2, 3\), \(3, 2\)"),
        (lambda x: gl.stack([x], 3), "out of range"),
        (lambda x: gl.split(x, 2, 1), "2 equal parts"),
        (lambda x: gl.split(x, 0), "at least 1"),
        (lambda x: x.swapaxes(0, 2), "out of range"),
        (lambda x: gl.clip(x), "needs a bound"),
    ],
)
def test_errors(call, words):
    with pytest.raises(gl.Error, match=words):
        call(gl.ones((2, 3)))
