"""Checking a backward pass against finite differences."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gpulab.core.autograd import gradients, no_grad
from gpulab.core.creation import to_numpy
from gpulab.core.randomness import generator
from gpulab.core.tensor import Tensor, checked
from gpulab.errors import ArgumentError, GradcheckError
from gpulab.runtime.transfer import download, upload
from gpulab.wgsl.scalars import FLOAT32

Index = tuple[int, ...]

_MOST_ELEMENTS = 256


def gradcheck(
    fn: Callable[..., Any],
    *inputs: Any,
    eps: float = 1e-2,
    rtol: float = 1e-2,
    atol: float = 0,
    seed: int = 0,
) -> bool:
    """Return True if `fn`'s gradients agree with finite differences, and raise if they do not.

    The outputs are weighted by random upstream gradients, since ones would hide many mistakes.
    The inputs that require grad are checked, or every float tensor if none does: all of their
    elements, or 256 picked at random. Your tensors, and their `.grad`, are left as they were.
    """
    if len(inputs) == 1 and isinstance(inputs[0], tuple | list):
        inputs = tuple(inputs[0])  # As PyTorch takes them.
    floats = [i for i, x in enumerate(inputs) if isinstance(x, Tensor) and x.dtype.kind == "f"]
    positions = [i for i in floats if inputs[i].requires_grad] or floats
    if not positions or any(inputs[i].dtype != FLOAT32 for i in positions):
        raise ArgumentError("gradcheck needs float32 tensors: float16 is too coarse to difference.")
    random = generator(seed)
    leaves: list[Any] = [x.detach().clone() if isinstance(x, Tensor) else x for x in inputs]
    for position in positions:
        leaves[position].requires_grad = True

    outputs = _outputs(fn(*leaves))
    weights = [np.asarray(random.standard_normal(y.shape), y.dtype) for y in outputs]
    roots, upstream = [], []
    for output, weight in zip(outputs, weights, strict=True):
        if output._edge is not None:
            roots.append(output._edge)
            upstream.append(upload(weight, output._array.device))
    if not roots:
        raise GradcheckError("No output of fn requires grad, so nothing would reach its inputs.")
    grads = gradients(roots, upstream, retain_graph=True)

    # A gradient that should be 0 comes out as rounding, in proportion to the outputs.
    values = _flat_values(outputs)
    finite = values[np.isfinite(values)]
    atol += 1e-6 * np.median(np.abs(finite)) if finite.size else 0

    for position in positions:
        x = leaves[position]
        grad = grads.get(x._edge.node)
        claimed = np.zeros(x.shape) if grad is None else download(grad)
        picked = np.sort(random.permutation(x.size)[:_MOST_ELEMENTS])
        indices = [tuple(map(int, np.unravel_index(flat, x.shape))) for flat in picked]
        differences = _Differences(fn, leaves, position, weights)
        differences.compare(claimed, indices, eps, rtol, atol)
    return True


class _Differences:
    """The slopes of the weighted sum of `fn`'s outputs, along the elements of one input."""

    def __init__(
        self, fn: Callable[..., Any], inputs: list[Any], position: int, weights: list[np.ndarray]
    ) -> None:
        self._fn, self._inputs, self._position = fn, inputs, position
        self._values = inputs[position].numpy()
        self._weights = np.concatenate([weight.ravel() for weight in weights])

    def compare(
        self, claimed: np.ndarray, indices: list[Index], eps: float, rtol: float, atol: float
    ) -> None:
        """Raise at the first of the indices where the claimed gradient is not the slope."""
        estimates = [self._slope(index, eps) for index in indices]
        scale = max((abs(slope) for slope, _ in estimates if np.isfinite(slope)), default=0)

        def agrees(index: Index, slope: float, noise: float) -> bool:
            # A slope near 0 is judged against a hundredth of the largest.
            return abs(claimed[index] - slope) <= atol + noise + rtol * (abs(slope) + scale / 100)

        for index, (slope, noise) in zip(indices, estimates, strict=True):
            if agrees(index, slope, noise):
                continue
            # A large step is misled by curvature or a kink, so smaller ones get a second chance.
            retries = (self._slope(index, eps / shrink) for shrink in (8, 64, 512))
            # Their rounding is capped, or a small enough step would excuse anything.
            if not any(agrees(index, again, min(blur, rtol * scale)) for again, blur in retries):
                raise GradcheckError(
                    f"The gradient of input {self._position} is wrong at element {index}, where "
                    f"the input is {self._values[index]:.6g}: backward gave {claimed[index]:.6g}, "
                    f"but finite differences give {slope:.6g}."
                )

    def _slope(self, index: Index, step: float) -> tuple[float, float]:
        """The central difference for one element, and how much of it could be float32 rounding."""
        step *= max(1, abs(self._values[index]) / 64)  # Or a large value would round it away.
        (right, above), (left, below) = self._nudged(index, step), self._nudged(index, -step)
        changed = above != below  # What did not change adds nothing, even if it is infinite.
        above, below, weights = above[changed], below[changed], self._weights[changed]
        rounding = 4 * np.finfo(FLOAT32).eps * np.linalg.norm(above * weights)
        return float((above - below) @ weights / (right - left)), float(rounding / (right - left))

    def _nudged(self, index: Index, step: float) -> tuple[float, np.ndarray]:
        """Where the element lands after rounding, and all the outputs there."""
        values, inputs = self._values.copy(), list(self._inputs)
        values[index] += step
        inputs[self._position] = Tensor(upload(values, inputs[self._position]._array.device))
        with no_grad():
            return float(values[index]), _flat_values(_outputs(self._fn(*inputs)))


def _flat_values(outputs: list[Tensor]) -> np.ndarray:
    return np.concatenate([y.ravel() for y in to_numpy(*outputs)], dtype=np.float64)


def _outputs(result: Any) -> list[Tensor]:
    results = result if isinstance(result, tuple | list) else [result]
    return [y for y in results if checked("gradcheck", y).dtype.kind == "f"]
