import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, valid_tuple_axes
from op_checks import assert_close, check_op

import gpulab as gl

NAMES = ["sum", "mean", "max", "min"]


@pytest.mark.parametrize(
    ("shape", "axis"),
    [((), None), ((37,), 0), ((3, 1028), -1), ((67, 8), 0), ((5, 3, 7), (0, 2)), ((4, 3), ())],
    ids=str,
)
@pytest.mark.parametrize("name", NAMES)
def test_reductions(name, shape, axis, place, rng):
    ours, theirs = getattr(gl, name), getattr(np, name)
    check_op(lambda x: ours(x, axis), lambda x: theirs(x, axis), [shape], rng, place)


@given(array_shapes(max_dims=4, max_side=5), st.sampled_from(NAMES), st.booleans(), st.data())
def test_any_axes(shape, name, keepdims, data):
    axis = data.draw(valid_tuple_axes(len(shape)))

    def reduce(x):
        return getattr(x, name)(axis, keepdims=keepdims)

    check_op(reduce, reduce, [shape], np.random.default_rng(0))


@pytest.mark.parametrize("shape", [(300_001, 1), (70_000, 4), (2, 70_000)], ids=str)
@pytest.mark.parametrize("axis", [0, 1])
def test_long_axes(shape, axis, rng):
    x = rng.uniform(1, 2, shape).astype(np.float32)
    assert_close(gl.tensor(x).sum(axis), x.astype(float).sum(axis), 1e-6)
    np.testing.assert_array_equal(gl.tensor(-x).max(axis), (-x).max(axis))


@pytest.mark.parametrize("size", [None, 1, 2, 48, 256])
def test_any_workgroup_size_with_and_without_subgroups(size, request, rng):
    x = rng.standard_normal((3, 5000))
    assert_close(gl.sum(gl.tensor(x), 1, workgroup_size=size), x.sum(1))
    request.getfixturevalue("baseline")
    assert_close(gl.sum(gl.tensor(x), 1, workgroup_size=size), x.sum(1))


def test_empty_axes(place, rng):
    check_op(lambda x: x.sum(0), lambda x: x.sum(0), [(0, 3)], rng, place)
    check_op(lambda x: x.max(1), lambda x: x.max(1), [(0, 3)], rng, place)
    assert np.isnan(gl.zeros(0, device=place).mean().item())
    for name in ("max", "argmax"):
        with pytest.raises(ValueError, match="no elements"):
            getattr(gl, name)(gl.zeros((0, 3), device=place), 0)


@pytest.mark.parametrize("name", ["max", "min", "sum", "argmax"])
@pytest.mark.parametrize("axis", [None, 0, 1])
def test_nan_and_infinity(name, axis, place):
    x = np.array([[1, np.nan, 3], [-np.inf, -np.inf, -np.inf], [np.inf, 0, 2]], np.float32)
    with np.errstate(invalid="ignore"):
        want = getattr(np, name)(x, axis)
    np.testing.assert_array_equal(getattr(gl, name)(gl.tensor(x, device=place), axis), want)


def test_ties_share_the_gradient(place):
    x = gl.tensor([[5.0, 1, 5, 5], [0, 2, 1, 1]], device=place, requires_grad=True)
    x.max(1).backward(gl.tensor([3.0, 7], device=place))
    assert x.grad.tolist() == [[1, 0, 1, 1], [0, 7, 0, 0]]


@pytest.mark.parametrize("axis", [None, 0, -1])
@pytest.mark.parametrize("keepdims", [False, True])
def test_argmax_takes_the_first(axis, keepdims, place, rng):
    x = rng.integers(-3, 3, (9, 5, 31))
    got = gl.argmax(gl.tensor(x, device=place), axis, keepdims)
    assert got.dtype == np.int32
    np.testing.assert_array_equal(got, x.argmax(axis, keepdims=keepdims), strict=False)
    assert got.shape == np.shape(x.argmax(axis, keepdims=keepdims))


@pytest.mark.parametrize("dtype", [np.float32, np.int32, np.uint32])
@pytest.mark.parametrize(("shape", "axis"), [((3, 70001), 1), ((2, 4100, 3), 1)], ids=str)
def test_argmax_of_lines_in_several_slices(shape, axis, dtype, rng):
    x = rng.integers(-900 * (dtype != np.uint32), 900, shape).astype(dtype)  # With ties.
    x[0] = 0 if dtype == np.uint32 else -abs(x[0]) - 1
    np.testing.assert_array_equal(gl.argmax(gl.tensor(x), axis), x.argmax(axis))


def test_argmax_lets_both_zeros_tie(place):
    assert gl.tensor([[-1, -0.0, 0], [-1, 0, -0.0]], device=place).argmax(1).tolist() == [1, 1]


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("name", ["sum", "max", "min"])
def test_integers_stay_exact(name, axis, place, rng):
    x = rng.integers(-(2**25), -(2**24), (41, 33))
    got = getattr(gl.tensor(x, device=place), name)(axis)
    assert got.dtype == np.int32
    np.testing.assert_array_equal(got, getattr(x, name)(axis))


def test_the_mean_of_a_mask_is_a_float(place):
    assert (gl.arange(4, device=place) > 0).mean().item() == 0.75


def test_float16_sums_in_float32(place, halves):
    assert gl.ones(5000, "float16", place).sum().item() == 5000  # In float16 it would stop at 2048.
    mean = gl.full((300, 2, 300), 1000, "float16", place).mean((0, 2))
    assert (mean.dtype, mean.tolist()) == (np.float16, [1000, 1000])


def test_bad_axes():
    with pytest.raises(IndexError, match=r"sum: axis 2 .* \(2, 3\)"):
        gl.ones((2, 3)).sum(2)
    with pytest.raises(ValueError, match="twice"):
        gl.ones((2, 3)).sum((1, -1))


@pytest.mark.parametrize("shape", [(3, 1), (5, 7), (8, 12), (2, 9000), (9000, 2)], ids=str)
@pytest.mark.parametrize("axis", [0, 1])
def test_an_extreme_comes_from_the_values_themselves(shape, axis, rng):
    """No starting value, such as 0 or the lowest finite float, may win."""
    for x in (1 + rng.random(shape, np.float32), np.full(shape, np.inf, np.float32)):
        np.testing.assert_array_equal(gl.min(gl.tensor(x), axis).numpy(), x.min(axis))
        np.testing.assert_array_equal(gl.max(gl.tensor(-x), axis).numpy(), (-x).max(axis))
