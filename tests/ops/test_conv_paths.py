"""Each way of running a convolution, on odd shapes, against float64 NumPy."""

import numpy as np
import pytest
from op_checks import assert_close, launches

import gpulab as gl
from gpulab.ops import conv_launch, tiles, winograd


def reference(x, weight, grad, stride=1, padding=0, dilation=1, groups=1):
    """The output and the gradients of x and the weight, one tap of one group at a time."""
    (sy, sx), (py, px), (dy, dx) = (np.broadcast_to(v, 2) for v in (stride, padding, dilation))
    padded = np.pad(x, [(0, 0), (0, 0), (py, py), (px, px)])
    out, grad_x, grad_weight = map(np.zeros_like, (grad, padded, weight))
    (rows, columns), filters, channels = grad.shape[2:], len(weight) // groups, weight.shape[1]
    for group, i, j in np.ndindex(groups, *weight.shape[2:]):
        f, c = (slice(group * count, (group + 1) * count) for count in (filters, channels))
        under = np.s_[:, c, i * dy : i * dy + rows * sy : sy, j * dx : j * dx + columns * sx : sx]
        out[:, f] += np.einsum("ncyx,fc->nfyx", padded[under], weight[f, :, i, j])
        grad_x[under] += np.einsum("nfyx,fc->ncyx", grad[:, f], weight[f, :, i, j])
        grad_weight[f, :, i, j] = np.einsum("nfyx,ncyx->fc", grad[:, f], padded[under])
    return out, grad_x[:, :, py : py + x.shape[2], px : px + x.shape[3]], grad_weight


def check(rng, x_shape, weight_shape, options, dtype=np.float32):
    """Returns the names of the kernels that ran."""

    def random(shape):
        return rng.standard_normal(shape).astype(dtype).astype(float)

    arrays = [random(shape) for shape in (x_shape, weight_shape, weight_shape[:1])]
    x, weight, bias = (gl.tensor(a, dtype=dtype, requires_grad=True) for a in arrays)

    def both_passes():
        out = gl.conv2d(x, weight, bias, **options)
        grad = random(out.shape)
        out.backward(gl.tensor(grad, dtype=dtype))
        want, *grads = reference(*arrays[:2], grad, **options)
        wanted = [want + arrays[2][:, None, None], *grads, grad.sum((0, 2, 3))]
        for got, expected in zip([out, x.grad, weight.grad, bias.grad], wanted, strict=True):
            assert got.dtype == dtype
            assert_close(got, expected, 2e-5 if dtype == np.float32 else 2e-3)

    return {name.removeprefix("conv/") for name in launches(both_passes)}


@pytest.fixture
def always_winograd(monkeypatch):
    monkeypatch.setattr(winograd, "_FEWEST_CHANNELS", 1)
    monkeypatch.setattr(winograd, "_FEWEST_PRODUCTS", 1)


@pytest.fixture
def always_sliced(monkeypatch):
    choose = tiles.choose
    monkeypatch.setattr(
        tiles, "choose", lambda on, problem: tiles.sliced(choose(on, problem).rung, problem.k, 3)
    )


@pytest.mark.parametrize(
    ("x", "weight", "options"),
    [
        ((3, 5, 31, 7), (5, 1, 3, 3), {"padding": 1, "groups": 5}),
        ((2, 3, 21, 10), (6, 1, 5, 3), {"stride": 2, "padding": (3, 0), "groups": 3}),
        ((2, 6, 23, 9), (4, 3, 3, 2), {"stride": (3, 2), "dilation": 2, "padding": 4, "groups": 2}),
        ((1, 2, 11, 11), (2, 2, 2, 1), {"stride": 5}),
    ],
)
def test_groups_with_few_filters_run_directly(x, weight, options, rng):
    assert {"direct", "direct_backward_input"} < check(rng, x, weight, options)


@pytest.mark.parametrize(
    ("x", "weight", "options"),
    [
        ((3, 3, 13, 11), (9, 3, 7, 5), {"stride": 2, "padding": 3}),
        ((2, 4, 9, 18), (18, 2, 4, 4), {"stride": 4, "groups": 2}),
        ((2, 2, 12, 9), (9, 2, 3, 2), {"stride": (2, 3), "dilation": (2, 4), "padding": (1, 2)}),
    ],
)
def test_a_strided_gradient_is_folded(x, weight, options, rng):
    assert "fold" in check(rng, x, weight, options)


def test_folding_a_few_images_at_a_time(monkeypatch, rng):
    monkeypatch.setattr(conv_launch, "_MOST_PATCHES", 12000)
    check(rng, (7, 3, 13, 11), (9, 3, 7, 5), {"stride": 2, "padding": 3})


@pytest.mark.parametrize(("image", "kernel"), [((2, 6), "pointwise"), ((3, 5), "forward")])
def test_one_by_one_in_slices(image, kernel, always_sliced, rng):
    assert kernel in check(rng, (3, 22, *image), (26, 11, 1, 1), {"groups": 2})


@pytest.mark.parametrize(
    ("x", "padding"), [((3, 5, 7, 10), 1), ((1, 5, 4, 3), (0, 2))], ids=["same", "uneven"]
)
def test_winograd(x, padding, always_winograd, rng):
    assert "winograd_collect" in check(rng, x, (9, 5, 3, 3), {"padding": padding})


@pytest.mark.parametrize(
    "options", [{"groups": 9}, {"stride": 2}, {}], ids=["direct", "folded", "winograd"]
)
def test_float16(options, always_winograd, always_sliced, halves, rng):
    check(rng, (2, 9, 5, 6), (9, 1 if "groups" in options else 9, 3, 3), options, np.float16)
