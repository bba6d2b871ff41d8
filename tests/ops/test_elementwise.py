import math
import operator

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import mutually_broadcastable_shapes
from op_checks import assert_close, check_op

import gpulab as gl

erf = np.vectorize(math.erf, otypes=[float])

UNARY = {
    "neg": (gl.neg, np.negative),
    "exp": (gl.exp, np.exp),
    "log": (gl.log, np.log),
    "sqrt": (gl.sqrt, np.sqrt),
    "rsqrt": (gl.rsqrt, lambda x: 1 / np.sqrt(x)),
    "silu": (gl.silu, lambda x: x / (1 + np.exp(-x))),
    "tanh": (gl.tanh, np.tanh),
    "relu": (gl.relu, lambda x: np.maximum(x, 0)),
    "abs": (gl.abs, np.abs),
    "sin": (gl.sin, np.sin),
    "cos": (gl.cos, np.cos),
    "sigmoid": (gl.sigmoid, lambda x: 1 / (1 + np.exp(-x))),
    "gelu": (gl.gelu, lambda x: x * (1 + erf(x / 2**0.5)) / 2),
    "gelu_tanh": (
        lambda x: gl.gelu(x, approximate="tanh"),
        lambda x: x * (1 + np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x**3))) / 2,
    ),
}
BINARY = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "pow": np.power,
    "maximum": np.maximum,
    "minimum": np.minimum,
}
SPECIAL = np.array([np.nan, np.inf, -np.inf, 0, 1, -1, 2, -3, 0.5, -2.5, 17, -100], np.float32)


@pytest.mark.parametrize("shape", [(), (0, 3), (7, 37), (3, 8)], ids=str)
@pytest.mark.parametrize("name", UNARY)
def test_unary(name, shape, place, rng):
    x = (
        rng.uniform(0.1, 5, shape)
        if name in ("log", "sqrt", "rsqrt")
        else 2 * rng.standard_normal(shape)
    )
    check_op(*UNARY[name], [np.asarray(x)], rng, place)


@pytest.mark.parametrize(
    "shapes", [((), ()), ((0, 3), (3,)), ((5, 7), (5, 7)), ((3, 1, 8), (5, 1))], ids=str
)
@pytest.mark.parametrize("name", BINARY)
def test_binary(name, shapes, place, rng):
    inputs = [rng.uniform(0.5, 3, s) for s in shapes] if name in ("pow", "div") else shapes
    check_op(getattr(gl, name), BINARY[name], inputs, rng, place)


@pytest.mark.parametrize("symbol", ["add", "sub", "mul", "truediv", "pow"])
def test_operators_take_numbers_on_either_side(symbol, place, rng):
    def both(x):
        apply = getattr(operator, symbol)
        return apply(x, 3), apply(np.float32(1.5), -x * -1)

    check_op(both, both, [rng.uniform(0.5, 2, (3, 5))], rng, place)


@given(
    mutually_broadcastable_shapes(num_shapes=3, max_dims=4, min_side=0, max_side=4), st.integers(0)
)
def test_broadcasting(shapes, seed):
    rng = np.random.default_rng(seed)
    first, second, third = shapes.input_shapes
    condition = rng.random(third) < 0.5
    check_op(
        lambda a, b: gl.where(gl.tensor(condition), a * b, b),
        lambda a, b: np.where(condition, a * b, b),
        [first, second],
        rng,
    )


@pytest.mark.parametrize("name", UNARY)
def test_special_values_follow_numpy(name, place):
    ours, theirs = UNARY[name]
    x = SPECIAL[-np.inf != SPECIAL] if "gelu" in name else SPECIAL  # That one is 0 times infinity.
    with np.errstate(all="ignore"):
        want = theirs(x.astype(np.float64))
    np.testing.assert_allclose(ours(gl.tensor(x, device=place)), want, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("name", BINARY)
def test_special_pairs_follow_numpy(name, place):
    a, b = SPECIAL[:, None], SPECIAL
    with np.errstate(all="ignore"):
        want = BINARY[name](a, b)
    got = getattr(gl, name)(gl.tensor(a, device=place), gl.tensor(b, device=place))
    np.testing.assert_allclose(got, want, rtol=2e-5, atol=1e-37)


def test_whole_powers_are_exact(place):
    assert (gl.tensor([-3.0, 0, 7], device=place) ** 2).tolist() == [9, 0, 49]
    assert (gl.tensor([0.0], device=place) ** 0).tolist() == [1]


@pytest.mark.parametrize("name", ["tanh", "sigmoid", "gelu", "gelu_tanh"])
def test_activations_do_not_overflow(name, place):
    values = np.array([-1e30, -100, -50, -44, 44, 50, 100, 1e30])
    x = gl.tensor(values, device=place, requires_grad=True)
    y = UNARY[name][0](x)
    y.sum().backward()
    limit = {"tanh": np.sign(values), "sigmoid": values > 0}.get(name, np.maximum(values, 0))
    np.testing.assert_allclose(y, limit, atol=1e-6, rtol=1e-6)
    np.testing.assert_allclose(x.grad, (values > 0) * ("gelu" in name), atol=1e-6)


def test_sine_and_cosine_of_large_angles(rng):
    x = np.append(10 ** rng.uniform(0, 38, 500) * rng.choice([-1, 1], 500), 1e9).astype(np.float32)
    np.testing.assert_allclose(gl.sin(gl.tensor(x)), np.sin(x.astype(float)), atol=2e-6)
    np.testing.assert_allclose(gl.cos(gl.tensor(x)), np.cos(x.astype(float)), atol=2e-6)


@pytest.mark.parametrize("name", ["sin", "tanh"])
def test_small_values_keep_their_digits(name):
    x = np.geomspace(1e-20, 1, 101)
    np.testing.assert_allclose(UNARY[name][0](gl.tensor(x)), UNARY[name][1](x), rtol=1e-5)


@pytest.mark.parametrize("symbol", ["lt", "le", "gt", "ge", "eq", "ne"])
def test_comparisons_give_masks(symbol, place):
    compare = getattr(operator, symbol)
    got = compare(gl.tensor(SPECIAL[:, None], device=place), gl.tensor(SPECIAL, device=place))
    assert got.dtype == np.uint32
    np.testing.assert_array_equal(got, compare(SPECIAL[:, None], SPECIAL))
    close = np.array([2**24, 2**24 + 1, 2**24 + 2])  # float32 cannot tell the first two apart.
    got = compare(gl.tensor(close, device=place), 2**24 + 1)
    np.testing.assert_array_equal(got, compare(close, 2**24 + 1))


def test_a_tie_splits_the_gradient(place):
    a, b = (gl.tensor(v, device=place, requires_grad=True) for v in ([1.0, 2, 3], [3.0, 2, 1]))
    gl.maximum(a, b).sum().backward()
    assert (a.grad.tolist(), b.grad.tolist()) == ([0, 0.5, 1], [1, 0.5, 0])


def test_where_masks_without_leaking(place):
    x = gl.tensor([1.0, -2, 3], device=place)
    assert gl.where(x > 0, x, -np.inf).tolist() == [1, -np.inf, 3]
    assert gl.where(x * 0.1, 5, 0).dtype == np.int32
    assert gl.where(gl.equal(x, 3), gl.log(x), 0.0).tolist()[:2] == [0, 0]


@pytest.mark.parametrize("dtype", ["int32", "uint32"])
@pytest.mark.parametrize("name", ["add", "sub", "mul", "maximum", "minimum"])
def test_integers_stay_exact(name, dtype, place, rng):
    a, b = rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, (2, 9), dtype)
    got = getattr(gl, name)(gl.tensor(a, device=place), gl.tensor(b, device=place))
    assert got.dtype == dtype
    np.testing.assert_array_equal(got, BINARY[name](a, b))


def test_promotion(place):
    whole = gl.tensor([1, -7], device=place)
    for result, dtype, values in [
        (whole * 2, "int32", [2, -14]),
        (whole * 0.5, "float32", [0.5, -3.5]),
        (whole / 2, "float32", [0.5, -3.5]),
        (whole + gl.ones(2, device=place), "float32", [2, -6]),
        ((whole > 0) * -3, "int32", [-3, 0]),
        (gl.exp(whole * 0), "float32", [1, 1]),
    ]:
        assert (result.dtype, result.tolist()) == (dtype, values)
    with pytest.raises(ValueError, match="does not fit int32"):
        whole + 2**31


@pytest.mark.parametrize("size", [7, 8])
def test_float16(size, place, rng, halves):
    a, b = rng.standard_normal((2, size)).astype(np.float16)
    x, y = gl.tensor(a, device=place, requires_grad=True), gl.tensor(b, device=place)
    result = gl.tanh(x * 2.0) + y
    result.sum().backward()
    assert (result.dtype, x.grad.dtype) == (np.float16, np.float16)
    assert (x + gl.ones(size, device=place)).dtype == np.float32
    assert_close(result, np.tanh(2.0 * a.astype(float)) + b, 2e-3)
    assert_close(x.grad, 2 / np.cosh(2.0 * a.astype(float)) ** 2, 2e-3)


def test_casts(place):
    x = gl.tensor([-1.9, 0, 2.7], device=place)
    assert x.astype("int32").tolist() == [-1, 0, 2]
    assert x.astype(bool).tolist() == [1, 0, 1]
    assert gl.tensor([2**31 - 1], device=place).astype("uint32").tolist() == [2**31 - 1]


def test_a_grid_past_one_axis(lower_limit, rng):
    lower_limit("max-compute-workgroups-per-dimension", 7)
    a, b = rng.standard_normal((2, 41 * 256 + 1), np.float32)
    np.testing.assert_array_equal(gl.tensor(a) + gl.tensor(b), a + b)


@pytest.mark.parametrize("shapes", [((3001,), ()), ((1, 70, 33), (33,)), ((3, 2000), (3, 1))])
def test_operands_past_one_binding(shapes, lower_limit, rng):
    lower_limit("max-storage-buffer-binding-size", 4096)
    a, b = (rng.standard_normal(shape, np.float32) for shape in shapes)
    np.testing.assert_array_equal(gl.tensor(a) * gl.tensor(b), a * b)
    np.testing.assert_array_equal(gl.full(a.shape, 3), np.full(a.shape, 3))


@pytest.mark.parametrize("size", [1, 48, 256])
def test_any_workgroup_size(size, rng):
    x = rng.standard_normal(1001, np.float32)
    np.testing.assert_array_equal(gl.neg(gl.tensor(x), workgroup_size=size), -x)


def test_errors_name_the_op_and_the_way_out():
    x = gl.ones((2, 3))
    with pytest.raises(ValueError, match=r"add: the shapes \(2, 3\) and \(4,\)"):
        x + gl.ones(4)
    with pytest.raises(ValueError, match=r"mul .*different devices.*\.to\("):
        x * x.to("cpu")
    with pytest.raises(TypeError, match=r"sub takes tensors, not ndarray.*gl\.tensor"):
        np.ones(3) - x
    with pytest.raises(ValueError, match="approximate"):
        gl.gelu(x, approximate="erf")


def test_masks_count_as_signed_and_combine(place):
    x = gl.tensor([-1.0, 0, 2], device=place)
    assert (2 * (x > 0) - 1).tolist() == [-1, -1, 1]
    assert ((x > 0) - (x < 0)).tolist() == [-1, 0, 1]
    both = (x > -5) & ~(x > 1) | (x > 9)
    assert (both.tolist(), both.dtype) == ([1, 1, 0], np.uint32)
    given = gl.tensor([True, False, True], device=place)
    for mask in (both, both * both, given, gl.concatenate([both, given])):
        with pytest.raises(TypeError, match=r"gl\.where"):
            x[mask]
    assert gl.where(x > 0, 3_000_000_000, 0).tolist() == [0, 0, 3_000_000_000]


def test_float16_compares_as_numpy_does(place, halves):
    assert (gl.tensor([0.1], "float16", place) == 0.1).item() == 1


def test_floats_past_an_integer_type_stop_at_its_ends(place):
    low, high = gl.tensor([-1.5, 5e9], device=place).astype("uint32").tolist()
    assert low == 0 and high >= 2**32 - 256


def test_workgroup_size_is_checked():
    assert gl.neg(gl.ones(70), workgroup_size=np.uint32(64)).sum().item() == -70
    for op in (gl.neg, gl.sum, gl.softmax):
        with pytest.raises(gl.Error, match="whole number"):
            op(gl.ones(3), workgroup_size=[8])
