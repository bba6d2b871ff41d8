"""One check for every op: forward against float64 NumPy, backward against finite differences."""

import numpy as np

import gpulab as gl
from gpulab.runtime.commands import Dispatch
from gpulab.runtime.stream import intercept, issue


def outputs_of(result):
    return list(result) if isinstance(result, tuple) else [result]


def assert_close(got, want, tolerance=2e-5):
    """Equal shapes, and errors small beside the largest value, as sums in any order give."""
    got, want = np.asarray(got), np.asarray(want)
    assert got.shape == want.shape
    scale = np.abs(want[np.isfinite(want)]).max(initial=1e-2)
    np.testing.assert_allclose(got, want, rtol=tolerance, atol=tolerance * scale)


def check_op(op, reference, inputs, rng, place="gpu", tolerance=2e-5):
    """`inputs` are arrays, or shapes to fill with normal values."""
    arrays = [rng.standard_normal(x) if isinstance(x, tuple) else x for x in inputs]
    arrays = [np.asarray(x, np.float32).astype(np.float64) for x in arrays]
    tensors = [gl.tensor(x, device=place, requires_grad=True) for x in arrays]
    outputs, wanted = outputs_of(op(*tensors)), outputs_of(reference(*arrays))
    for got, want in zip(outputs, wanted, strict=True):
        assert (got.device, got.dtype) == (place, np.float32)
        assert_close(got, want, tolerance)

    weights = [rng.standard_normal(y.shape).astype(np.float32) for y in outputs]
    upstream = [gl.tensor(w, device=place) for w in weights]
    gl.backward(outputs, upstream)
    for given, before in zip(upstream + tensors, weights + arrays, strict=True):
        np.testing.assert_array_equal(given.numpy(), before)

    def loss(position, change):
        moved = [x + change if i == position else x for i, x in enumerate(arrays)]
        return sum(
            (y * w).sum() for y, w in zip(outputs_of(reference(*moved)), weights, strict=True)
        )

    for position, (x, tensor) in enumerate(zip(arrays, tensors, strict=True)):
        assert tensor.grad.shape == x.shape
        grad = tensor.grad.numpy().astype(np.float64)
        # Each element of a small input. Of a large one the ends, a sample, and a random direction.
        picked = {0, x.size - 1, *rng.permutation(x.size)[: 24 if x.size < 5000 else 2]}
        directions = [(np.arange(x.size) == i).reshape(x.shape) * 1.0 for i in picked]
        directions.append(rng.standard_normal(x.shape) / max(x.size, 1) ** 0.5)
        slopes = [(loss(position, 1e-6 * d) - loss(position, -1e-6 * d)) / 2e-6 for d in directions]
        assert_close([(grad * d).sum() for d in directions], slopes, 20 * tolerance)


def softmax(x, axis=-1):
    e = np.exp(x - x.max(axis, keepdims=True, initial=-1e300))
    return e / e.sum(axis, keepdims=True)


def rms_norm(x, weight, eps=1e-6):
    return x / np.sqrt((x * x).mean(-1, keepdims=True) + eps) * weight


def layer_norm(x, weight, bias=0, eps=1e-5):
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + eps) * weight + bias


def commands(fn):
    """Every command that `fn` issues. They are carried out too."""
    seen = []
    intercept(fn, lambda command: (seen.append(command), issue(command)))
    return seen


def launches(fn):
    """The names of the kernels that `fn` launches."""
    return [command.name for command in commands(fn) if isinstance(command, Dispatch)]
