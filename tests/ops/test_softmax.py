import numpy as np
import pytest
from checker_cases import plain_softmax
from op_checks import assert_close, check_op, softmax

import gpulab as gl

PAIRS = [(gl.softmax, softmax), (gl.log_softmax, lambda x, axis: np.log(softmax(x, axis)))]


@pytest.mark.parametrize(
    ("shape", "axis"),
    [
        ((1,), 0),
        ((0, 3), 1),
        ((3, 0), 1),
        ((67, 5), -1),
        ((3, 520), 1),
        ((9, 4, 8), 0),
        ((2, 50257), 1),
    ],
    ids=str,
)
@pytest.mark.parametrize(("ours", "theirs"), PAIRS, ids=["softmax", "log_softmax"])
def test_softmax(ours, theirs, shape, axis, place, rng):
    check_op(lambda x: ours(x, axis), lambda x: theirs(x, axis), [shape], rng, place)


@pytest.mark.parametrize("shape", [(1, 1), (7, 5), (4, 64), (19, 1031)], ids=str)
@pytest.mark.parametrize("offset", [0, -200, 200])
def test_the_first_rung(shape, offset, rng):
    x = (rng.standard_normal(shape) + offset).astype(np.float32)
    assert_close(plain_softmax(gl.tensor(x)), softmax(x.astype(float)))


def test_without_subgroups(baseline, rng):
    check_op(gl.softmax, softmax, [(5, 301)], rng)


def test_masks_large_values_and_nan(place):
    rows = [[1000, -np.inf, 1000], [-1e30, -1e30, -np.inf], [-np.inf] * 3, [0, np.nan, 1]]
    want = np.array([[0.5, 0, 0.5], [0.5, 0.5, 0], [np.nan] * 3, [np.nan] * 3])
    x = gl.tensor(rows, device=place, requires_grad=True)
    assert_close(gl.softmax(x), want)
    with np.errstate(divide="ignore"):
        assert_close(gl.log_softmax(x), np.log(want))
    gl.softmax(x)[0, 0].backward()
    assert_close(x.grad[0], [0.25, 0, -0.25])


@pytest.mark.parametrize("width", [67, 400])
def test_a_running_peak_along_long_rows(width, rng):
    x = rng.standard_normal((5, width)).astype(np.float32)
    x[0] += np.arange(width) * 3
    x[1, :-2] = x[2] = -np.inf
    x[3, 1] = np.nan
    x[4] -= 1e30
    with np.errstate(invalid="ignore"):
        assert_close(gl.softmax(gl.tensor(x), workgroup_size=3), softmax(x.astype(float)))


def test_float16(place, rng, halves):
    x = rng.standard_normal((3, 4099)).astype(np.float16)
    got = gl.softmax(gl.tensor(x, device=place))
    assert got.dtype == np.float16
    assert_close(got, softmax(x.astype(float)), 1e-3)


@pytest.mark.parametrize(
    ("shape", "axis"), [((7,), 0), ((9, 5), 1), ((2, 3, 8), 2), ((2, 5, 3), 1)]
)
def test_cross_entropy(shape, axis, place, rng):
    targets = rng.integers(shape[axis], size=shape[:axis] + shape[axis + 1 :])
    check_op(
        lambda x: gl.cross_entropy(x, gl.tensor(targets, device=place)),
        lambda x: (
            -np.log(
                np.take_along_axis(softmax(x, axis), np.expand_dims(targets, axis), axis)
            ).mean()
        ),
        [shape],
        rng,
        place,
    )


def test_cross_entropy_ignores_a_masked_class(place):
    logits = gl.tensor([[0, -np.inf, 0]], device=place, requires_grad=True)
    loss = gl.cross_entropy(logits, gl.tensor([2], device=place))
    loss.backward()
    assert_close(loss, np.log(2))
    assert_close(logits.grad, [[0.5, 0, -0.5]])


@pytest.mark.parametrize(
    ("shape", "targets", "error", "words"),
    [
        ((2, 3), [0, 3], IndexError, "target 3 is out of range for 3"),
        ((2, 3), [0, -1], IndexError, "target -1"),
        ((2, 3), [0.0, 1.0], TypeError, "int32"),
        ((2, 3), [0], ValueError, "one target for each row"),
        ((1, 2, 2), [[0, 1]], ValueError, "axis 1 or on the last"),
    ],
)
def test_bad_targets(shape, targets, error, words):
    with pytest.raises(error, match=words):
        gl.cross_entropy(gl.ones(shape), gl.tensor(targets))
