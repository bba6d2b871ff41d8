import gc

import numpy as np
import pytest
from op_checks import check_op

import gpulab as gl


def leaf(values, place="gpu"):
    return gl.tensor(values, "float32", place, requires_grad=True)


def test_a_tensor_used_twice(place, rng):
    def diamond(x):
        y = x * x
        return y * x + y, y

    check_op(diamond, diamond, [(3, 4)], rng, place)


def test_gradients_add_up_until_cleared(place):
    x = leaf([1, 2], place)
    for _ in range(2):
        (x * x).sum().backward()
    assert x.grad.tolist() == [4, 8]
    x.grad = None
    x.sum().backward()
    assert x.grad.tolist() == [1, 1]


def test_each_grad_has_memory_of_its_own(place):
    a, b, upstream = leaf([1, 2], place), leaf([3, 4], place), gl.ones(2, device=place)
    (a + b).backward(upstream)
    a.grad *= 5
    assert (a.grad.tolist(), b.grad.tolist(), upstream.tolist()) == ([5, 5], [1, 1], [1, 1])


def test_no_grad_and_detach():
    x = leaf([3])
    with gl.no_grad():
        assert not (x * 2).requires_grad
    (x * x.detach()).backward()
    assert x.grad.item() == 3
    assert not x.astype("int32").requires_grad


def test_gradients_cross_devices():
    x = leaf([1, 2], "cpu")
    (x.to("gpu") * 3).sum().backward()
    assert (x.grad.device, x.grad.tolist()) == ("cpu", [3, 3])


def test_a_chain_of_ten_thousand_ops():
    y = x = leaf([1])
    for _ in range(5000):
        y = y * 1.0 + x
    y.backward()
    assert (y.item(), x.grad.item()) == (5001, 5001)


FILL = """
@group(0) @binding(0) var<storage, read_write> x: array<f32>;
@compute @workgroup_size(1) fn main() { x[0] = 7.0; }
"""


def step(x):
    x.grad = gl.ones(x.shape)
    gl.nn.AdamW([x]).step()


@pytest.mark.parametrize(
    "change",
    [
        lambda x: x.copy_(0),
        lambda x: x[1:].__isub__(1),
        lambda x: gl.Kernel(FILL)(x, threads=1),
        lambda x: gl.Kernel(FILL)(x.detach()[1:], threads=1),
        step,
    ],
    ids=["copy_", "view", "kernel", "kernel on a view", "optimiser"],
)
def test_changing_a_saved_tensor_names_the_op(change):
    x, other = leaf([1, 2, 3]), leaf([1])
    loss = gl.sin(x).sum() + other
    with gl.no_grad():
        change(x)
    with pytest.raises(gl.Error, match=r"sin saved .* changed in place"):
        loss.backward()
    assert other.grad is None


def test_what_was_not_saved_may_change():
    x, shift = leaf([1]), gl.ones(1)
    y = x + shift
    shift += 1
    y.backward()
    assert x.grad.item() == 1


def test_in_place_needs_no_grad():
    x = leaf([1, 2])
    for change in (lambda: x.__isub__(1), lambda: x[0].copy_(1), lambda: gl.zeros(2).copy_(x)):
        with pytest.raises(gl.Error, match="no_grad"):
            change()
    with gl.no_grad():
        x -= 1
    assert (x.requires_grad, x.tolist()) == (True, [0, 1])


def test_backward_frees_saved_tensors_without_the_collector():
    x = gl.randn(1 << 14, seed=0, requires_grad=True)
    gc.collect()
    gc.disable()
    try:
        before = gl.memory_info().allocated
        loss = gl.exp(gl.sin(gl.tanh(x))).sum()
        assert gl.memory_info().allocated >= before + 2 * x.nbytes
        loss.backward(retain_graph=True)
        loss.backward()
        x.grad = None
        assert gl.memory_info().allocated < before + 1024
    finally:
        gc.enable()
    with pytest.raises(gl.Error, match=r"second time.*retain_graph"):
        loss.backward()


def test_errors():
    with pytest.raises(gl.Error, match="does not require grad"):
        gl.ones(1).backward()
    with pytest.raises(gl.Error, match="needs a scalar"):
        leaf([1, 2]).backward()
    with pytest.raises(ValueError, match=r"shape \(3,\), not \(2,\)"):
        leaf([1, 2]).backward(gl.ones(3))
    with pytest.raises(TypeError, match="float"):
        gl.tensor([1], requires_grad=True)


@pytest.mark.parametrize(
    ("fn", "shapes"),
    [
        (gl.add_layer_norm, [(3, 5), (5,), (5,), (5,)]),
        (lambda a, b: gl.relu(a @ b).mean(), [(9, 40), (40, 7)]),
        (lambda x: gl.exp(3 * x).sum(), [(20,)]),
        (lambda x: gl.log(x * x + 1e-3), [(50,)]),
        (lambda x: (gl.softmax(x + 1000), x.argmax()), [(2, 30)]),
    ],
)
def test_gradcheck_passes_right_gradients(fn, shapes):
    inputs = [gl.randn(s, seed=i, device="cpu", requires_grad=True) for i, s in enumerate(shapes)]
    assert gl.gradcheck(fn, *inputs)
    assert all(x.grad is None for x in inputs)


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda a, grad: a * grad * gl.tensor([1, 1, 1.05]), r"input 1 .* element \(2,\)"),
        (lambda a, grad: a, "input 1"),  # Right only for an upstream gradient of ones.
        (lambda a, grad: a * np.nan, "gave nan"),
        (lambda a, grad: None, "gave 0"),
    ],
)
@pytest.mark.parametrize("scale", [1, 1e-5])
def test_gradcheck_says_what_is_wrong(mistake, words, scale):
    class Product(gl.Function):
        @staticmethod
        def forward(ctx, a, b):
            ctx.save_for_backward(a * scale, b * scale)
            return a * b * scale

        @staticmethod
        def backward(ctx, grad):
            a, b = ctx.saved_tensors
            return b * grad, mistake(a, grad)

    with pytest.raises(gl.Error, match=words):
        gl.gradcheck(Product.apply, leaf([1, 2, 3]), leaf([4, 5, 6]))


def test_gradcheck_leaves_a_layers_gradients_alone():
    layer = gl.nn.Linear(2, 2)
    assert gl.gradcheck(layer, (gl.randn((2, 2), seed=0),))
    assert layer.weight.grad is None
