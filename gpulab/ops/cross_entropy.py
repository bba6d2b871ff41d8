"""The cross-entropy loss."""

import numpy as np

from gpulab.errors import ArgumentError, ArgumentTypeError
from gpulab.ops.base import Op, on_cpu
from gpulab.ops.checks import check_range
from gpulab.ops.limits import WORKGROUP_SIZE, grid
from gpulab.ops.reduce import reduce
from gpulab.ops.softmax import Softmax
from gpulab.runtime.array import Array
from gpulab.runtime.kernel import Kernel, builtin
from gpulab.wgsl.scalars import WGSL_NAMES

_ITEMS = 4  # Elements for each thread of the backward kernel.


def losses_numpy(log_p: np.ndarray, targets: np.ndarray) -> np.ndarray:
    return -np.take_along_axis(log_p, targets[..., None], -1).reshape(-1)


def gradient_numpy(log_p: np.ndarray, targets: np.ndarray, grad: np.ndarray) -> np.ndarray:
    is_target = np.arange(log_p.shape[-1]) == targets[..., None]
    return (np.exp(log_p) - is_target) * grad / targets.size


class CrossEntropy(Op):
    """The mean over rows of -log_softmax(logits)[target], with the classes on the last axis."""

    name = "cross_entropy"

    def forward(self, logits: Array, targets: Array) -> Array:
        _check(logits, targets)
        log_p = Softmax(-1, logarithm=True).forward(logits)
        self.save(log_p, targets)
        self.sizes = {"rows": targets.size, "classes": logits.shape[-1]}
        losses = log_p.new((targets.size,))
        if log_p.device is None:
            on_cpu(losses_numpy, [log_p, targets], losses)
        else:
            kernel = _kernel("forward", log_p, targets)
            kernel(log_p, targets, losses, **self.sizes, workgroups=grid(losses, losses.size))
        return reduce("sum", losses, [0], mean=True).view(())

    def backward(self, grad: Array) -> tuple[Array, None]:
        log_p, targets = self.saved
        out = log_p.new()
        if out.device is None:
            on_cpu(gradient_numpy, [log_p, targets, grad], out)
        else:
            kernel = _kernel("backward", log_p, targets, items=_ITEMS)
            workgroups = grid(out, out.size, _ITEMS * WORKGROUP_SIZE)
            kernel(log_p, targets, grad, out, **self.sizes, workgroups=workgroups)
        return out, None


def _check(logits: Array, targets: Array) -> None:
    if targets.dtype.kind == "f":
        raise ArgumentTypeError(
            f"cross_entropy: targets are class numbers, so int32, not {targets.dtype}."
        )
    if logits.ndim == 0 or targets.shape != logits.shape[:-1]:
        raise ArgumentError(
            f"cross_entropy: logits of shape {logits.shape} need one target for each row, "
            f"shape {logits.shape[:-1]}, not {targets.shape}."
        )
    classes = logits.shape[-1]
    complaint = f"cross_entropy: target {{}} is out of range for {classes} classes."
    check_range(targets, range(classes), complaint)


def _kernel(direction: str, log_p: Array, targets: Array, **config: int) -> Kernel:
    types = {"scalar": WGSL_NAMES[log_p.dtype], "index": WGSL_NAMES[targets.dtype]}
    return builtin(f"cross_entropy/{direction}", **types, **config, workgroup_size=WORKGROUP_SIZE)
