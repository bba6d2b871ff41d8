"""The doctor's self-test: one small case from each family of ops, held against its NumPy form."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import wgpu

from gpulab import nn
from gpulab.core import functions as gl
from gpulab.core import norms
from gpulab.core.creation import tensor, to_numpy
from gpulab.core.tensor import Tensor
from gpulab.errors import Error
from gpulab.runtime.array import Shape

_FOLDED = 70_000  # More workgroups than one axis of a grid holds.


class Trial(NamedTuple):
    """A function of random tensors with these shapes. With `backward`, its gradients count too."""

    fn: Callable[..., Tensor]
    shapes: list[Shape]
    backward: bool = False
    feature: str = ""


def _optimised(x: Tensor) -> Tensor:
    weight = x.clone()
    weight.requires_grad, weight.grad = True, x
    nn.AdamW([weight], lr=0.5).step()
    return weight


def _loss(logits: Tensor) -> Tensor:
    return gl.cross_entropy(logits, tensor(np.arange(len(logits)), device=logits.device))


TRIALS = {
    "elementwise": Trial(lambda x, y: gl.gelu(x) * y + x**2, [(33, 7), (7,)], backward=True),
    "a folded grid, by element": Trial(lambda x: gl.add(x, 1, workgroup_size=1), [(4 * _FOLDED,)]),
    "a folded grid, by row": Trial(
        lambda x, weight: norms.rms_norm(x, weight, workgroup_size=4), [(_FOLDED, 4), (4,)]
    ),
    "reductions": Trial(lambda x: x.sum(0) + x.max(1).mean(), [(67, 129)]),
    "matmul": Trial(gl.matmul, [(67, 129), (129, 45)]),
    "softmax and the loss": Trial(lambda x: gl.softmax(x) + _loss(x), [(9, 301)], backward=True),
    "norms": Trial(norms.layer_norm, [(9, 300), (300,), (300,)], backward=True),
    "convolution": Trial(lambda x, weight: gl.conv2d(x, weight), [(2, 5, 9, 11), (4, 5, 3, 3)]),
    "pooling": Trial(lambda x: gl.max_pool2d(x, 2), [(2, 3, 9, 11)], backward=True),
    "indexing and copies": Trial(lambda x: x[[3, 0, 3]].T[1::2], [(5, 37)], backward=True),
    "an optimiser": Trial(_optimised, [(301,)]),
    "float16": Trial(lambda x: x.astype("float16")[1:] * 2, [(301,)], feature="shader-f16"),
}


def failure(trial: Trial) -> str | None:
    """What is wrong with the current device's results, if anything."""
    try:
        results = _results(trial, "gpu")
    except (Error, wgpu.GPUError) as error:
        return str(error)
    names = ["the result", *(f"the gradient of input {n}" for n in range(len(results) - 1))]
    for name, got, want in zip(names, results, _results(trial, "cpu"), strict=True):
        wrong = ~np.isclose(got, want, rtol=2e-3, atol=2e-3)
        if wrong.any():
            first = wrong.argmax()
            return (
                f"{wrong.sum():,} of the {wrong.size:,} values of {name} are wrong. "
                f"Element {first} is {got.flat[first]:.5g}, not {want.flat[first]:.5g}."
            )
    return None


def _results(trial: Trial, place: str) -> list[np.ndarray]:
    rng = np.random.default_rng(0)

    def random(shape: Shape, requires_grad: bool = False) -> Tensor:
        values = rng.standard_normal(shape, np.float32)
        return tensor(values, device=place, requires_grad=requires_grad)

    inputs = [random(shape, trial.backward) for shape in trial.shapes]
    result = trial.fn(*inputs)
    if trial.backward:
        result.backward(random(result.shape))
    return list(to_numpy(result, *(x.grad for x in inputs if x.grad is not None)))
