import numpy as np
import pytest
from checker_cases import plain_norm
from op_checks import assert_close, check_op, launches, layer_norm, rms_norm

import gpulab as gl


def add_rms_norm(x, residual, weight):
    return rms_norm(x + residual, weight), x + residual


def add_layer_norm(x, residual, weight, bias=0):
    return layer_norm(x + residual, weight, bias), x + residual


SHAPES = [(5,), (0, 4), (2, 3, 7), (37, 64), (19, 1031), (3, 4096), (2, 100_000), (2, 99_999)]


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_fused_norms(shape, place, rng):
    row = shape[-1:]
    check_op(gl.add_rms_norm, add_rms_norm, [shape, shape, row], rng, place)
    check_op(gl.add_layer_norm, add_layer_norm, [shape, shape, row, row], rng, place)


@pytest.mark.parametrize("shape", [(11, 13), (3, 20_000)], ids=str)
def test_plain_norms(shape, place, rng):
    check_op(gl.rms_norm, rms_norm, [shape, shape[-1:]], rng, place)
    check_op(gl.layer_norm, layer_norm, [shape, shape[-1:]], rng, place)


@pytest.mark.parametrize("shape", [(1, 1), (7, 5), (4, 64), (19, 1031)], ids=str)
def test_the_first_rung(shape, rng):
    inputs = [rng.standard_normal(size) for size in (shape, shape, shape[-1])]
    for got, want in zip(plain_norm(*map(gl.tensor, inputs)), add_rms_norm(*inputs), strict=True):
        assert_close(got, want)


def test_width_one(place, rng):
    x, weight, bias = rng.standard_normal((9, 1)), np.array([3.0]), np.array([2.0])
    tensors = [gl.tensor(a, device=place) for a in (x, weight, bias)]
    assert_close(gl.rms_norm(*tensors[:2]), rms_norm(x, weight))
    assert_close(gl.layer_norm(*tensors), np.full((9, 1), 2.0))


@pytest.mark.parametrize("size", [None, 1, 4, 96, 256])
@pytest.mark.parametrize("modest", [False, True], ids=["native", "baseline"])
def test_any_workgroup_size(size, modest, request, rng):
    if modest:
        request.getfixturevalue("baseline")
    shape = (19, 520)
    check_op(
        lambda *inputs: gl.add_layer_norm(*inputs, workgroup_size=size),
        add_layer_norm,
        [shape, shape, (520,), (520,)],
        rng,
    )


@pytest.mark.parametrize("used", [0, 1], ids=["out", "pre_norm"])
def test_one_output_unused(used, place, rng):
    shapes = [(3, 6), (3, 6), (6,), (6,)]
    check_op(
        lambda *x: gl.add_layer_norm(*x)[used],
        lambda *x: add_layer_norm(*x)[used],
        shapes,
        rng,
        place,
    )


@pytest.mark.parametrize("shapes", [[(2, 2, 4), (2, 4)], [(3, 1, 4), (2, 4)]], ids=str)
def test_the_residual_broadcasts(shapes, place, rng):
    check_op(gl.add_layer_norm, add_layer_norm, [*shapes, (4,)], rng, place)


def test_a_large_mean_does_not_cancel(place, rng):
    ones = gl.ones(4, device=place)
    got = gl.layer_norm(gl.tensor([40000.0, 40001, 40002, 40003], device=place), ones)
    np.testing.assert_allclose(got, [-1.3416, -0.4472, 0.4472, 1.3416], atol=1e-4)
    flat = gl.layer_norm(gl.full((2, 1001), 40000.1, device=place), gl.ones(1001, device=place))
    np.testing.assert_allclose(flat, 0, atol=1e-4)


def test_strided_host_data(place):
    x = gl.tensor(np.array([[3.0, 9.0, 4.0]])[:, ::2], device=place)
    np.testing.assert_allclose(
        gl.rms_norm(x, gl.ones(2, device=place)), [[0.8485, 1.1314]], atol=1e-4
    )


@pytest.mark.parametrize("size", [None, 2])
def test_more_rows_than_one_grid_axis(size, rng):
    def ours(x, weight):
        return gl.rms_norm(x, weight, workgroup_size=size)

    check_op(ours, rms_norm, [(70_000, 3), (3,)], rng)


@pytest.mark.parametrize("norm", [gl.add_rms_norm, gl.add_layer_norm])
def test_one_launch_forward_a_small_scratch_and_the_same_bits(norm):
    x, residual, upstream = (gl.randn((1000, 96), seed=seed) for seed in range(3))
    weight = gl.randn(96, seed=3, requires_grad=True)
    assert launches(lambda: norm(x, residual, weight)) == ["norm/forward"]
    grads = set()
    for _ in range(3):
        weight.grad, outputs = None, norm(x, residual, weight)
        before = gl.memory_info(reset_peak=True).allocated
        outputs[0].backward(upstream)
        assert gl.memory_info().peak - before < 1.3 * x.nbytes  # x's gradient, and little more.
        grads.add(weight.grad.numpy().tobytes())
    assert len(grads) == 1


@pytest.mark.parametrize("width", [7, 2048])
def test_float16_sums_in_float32(width, place, rng, halves):
    x, residual = (200 * rng.standard_normal((2, 3, width))).astype(np.float16)  # Squares overflow.
    weight = rng.standard_normal(width).astype(np.float16)
    upstream = rng.standard_normal(x.shape)
    grads = []
    for dtype in ("float16", "float32"):
        inputs = [gl.tensor(a, dtype, place, requires_grad=True) for a in (x, residual, weight)]
        out, pre_norm = gl.add_layer_norm(*inputs)
        out.backward(gl.tensor(upstream, dtype, place))
        assert out.dtype == pre_norm.dtype == inputs[2].grad.dtype == dtype
        assert_close(out, layer_norm(x.astype(float) + residual, weight), 3e-3)
        grads.append([t.grad for t in inputs])
    for half, single in zip(*grads, strict=True):
        assert_close(half, single, 5e-3)


def test_errors():
    x = gl.ones((2, 3))
    with pytest.raises(ValueError, match=r"rms_norm: weight .* \(3,\), not \(2,\)"):
        gl.rms_norm(x, gl.ones(2))
    with pytest.raises(ValueError, match="eps"):
        gl.layer_norm(x, gl.ones(3), eps=-1)
    with pytest.raises(gl.LimitError, match="threads per workgroup"):
        gl.rms_norm(x, gl.ones(3), workgroup_size=4096)
