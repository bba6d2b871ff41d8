import itertools

import numpy as np
import pytest
from op_checks import assert_close, check_op

import gpulab as gl


def conv2d(x, weight, bias=None, stride=1, padding=0, dilation=1, groups=1):
    """One output position at a time."""
    stride, padding, dilation = (np.broadcast_to(v, 2) for v in (stride, padding, dilation))
    x = np.pad(x, [(0, 0), (0, 0), *((p, p) for p in padding)])
    reach = (np.array(weight.shape[2:]) - 1) * dilation + 1
    out = np.zeros((len(x), len(weight), *(np.array(x.shape[2:]) - reach) // stride + 1))
    for i, j in itertools.product(*map(range, out.shape[2:])):
        window = x[:, :, i * stride[0] :, j * stride[1] :][
            ..., : reach[0] : dilation[0], : reach[1] : dilation[1]
        ]
        parts = zip(np.split(window, groups, 1), np.split(weight, groups), strict=True)
        out[:, :, i, j] = np.hstack([np.tensordot(p, w, ([1, 2, 3], [1, 2, 3])) for p, w in parts])
    return out if bias is None else out + bias[:, None, None]


@pytest.mark.parametrize(
    ("shapes", "options"),
    [
        ([(1, 1, 1, 1), (1, 1, 1, 1)], {}),
        ([(0, 2, 4, 4), (3, 2, 3, 3), (3,)], {}),
        ([(3, 5, 6, 7), (37, 5, 3, 3), (37,)], {"padding": 1}),
        ([(43, 1, 8, 8), (4, 1, 2, 2)], {}),
        (
            [(2, 4, 9, 8), (6, 2, 3, 2), (6,)],
            {"stride": (2, 1), "padding": (0, 3), "dilation": (1, 2), "groups": 2},
        ),
        ([(2, 3, 11, 7), (3, 1, 2, 3)], {"stride": 3, "padding": 2, "dilation": 2, "groups": 3}),
    ],
    ids=["smallest", "no images", "plain", "a long sum", "pairs", "depthwise"],
)
def test_conv2d(shapes, options, place, rng):
    check_op(
        lambda *x: gl.conv2d(*x, **options), lambda *x: conv2d(*x, **options), shapes, rng, place
    )


def test_one_image_without_a_batch_axis(place, rng):
    shapes = [(2, 5, 5), (3, 2, 2, 2), (3,)]
    check_op(gl.conv2d, lambda x, *rest: conv2d(x[None], *rest)[0], shapes, rng, place)


def test_float16(rng, halves):
    x, weight = (rng.standard_normal(s).astype(np.float16) for s in [(1, 3, 5, 5), (4, 3, 3, 3)])
    got = gl.conv2d(gl.tensor(x), gl.tensor(weight))
    assert got.dtype == np.float16
    assert_close(got, conv2d(x.astype(float), weight.astype(float)), 1e-3)


def test_more_tiles_than_one_grid_axis(lower_limit, rng):
    lower_limit("max-compute-workgroups-per-dimension", 4)
    check_op(gl.conv2d, conv2d, [(1, 2, 15, 16), (5, 2, 3, 3)], rng)


@pytest.mark.parametrize(
    ("shapes", "options", "words"),
    [
        ([(1, 3, 5, 5), (2, 2, 3, 3)], {}, "needs 2 input channels"),
        ([(1, 4, 5, 5), (3, 2, 3, 3)], {"groups": 2}, "share evenly"),
        ([(1, 2, 2, 2), (2, 2, 3, 3)], {}, "does not fit"),
        ([(5, 5), (2, 2, 3, 3)], {}, "takes images"),
        ([(1, 2, 5, 5), (2, 2, 3, 3), (3,)], {}, "bias"),
        ([(1, 2, 5, 5), (2, 2, 3, 3)], {"stride": 0}, "stride must be at least 1"),
        ([(1, 2, 5, 5), (2, 2, 3, 3)], {"padding": (1, 2, 3)}, "pair"),
    ],
)
def test_errors(shapes, options, words):
    with pytest.raises(ValueError, match=words):
        gl.conv2d(*map(gl.ones, shapes), **options)
