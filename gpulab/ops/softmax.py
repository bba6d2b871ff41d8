"""softmax, log_softmax and the cross-entropy loss."""

import numpy as np

from gpulab.errors import ArgumentError, ArgumentTypeError, OutOfRangeError
from gpulab.ops.base import Op, on_cpu
from gpulab.ops.checks import launch_size, normal_axis
from gpulab.ops.copy import permute
from gpulab.ops.elementwise import NEGATED, cast
from gpulab.ops.formula import Formula
from gpulab.ops.index import gather
from gpulab.ops.reduce import reduce
from gpulab.ops.teams import teams_for
from gpulab.runtime.array import Array
from gpulab.runtime.dtypes import float_type
from gpulab.runtime.kernel import builtin
from gpulab.runtime.transfer import download_indices, upload
from gpulab.wgsl.scalars import INT32


def softmax_numpy(x: np.ndarray, logarithm: bool) -> np.ndarray:
    shifted = x - x.max(-1, keepdims=True)
    total = np.exp(shifted).sum(-1, keepdims=True)
    return shifted - np.log(total) if logarithm else np.exp(shifted) / total


def softmax_backward_numpy(grad: np.ndarray, y: np.ndarray, logarithm: bool) -> np.ndarray:
    if logarithm:
        return grad - np.exp(y) * grad.sum(-1, keepdims=True)
    return y * (grad - (grad * y).sum(-1, keepdims=True))


class Softmax(Op):
    """The kernels work along the last axis, so another is swapped there and back."""

    def __init__(self, name: str, axis: int, workgroup_size: int | None = None) -> None:
        self.name, self.axis, self.workgroup_size = name, axis, launch_size(name, workgroup_size)

    def forward(self, x: Array) -> Array:
        self.axis = normal_axis(self.name, self.axis, x.shape or (1,))
        out = self._along_rows("forward", self._swapped(cast(x, float_type(x.dtype))))
        self.save(out)
        return self._swapped(out)

    def backward(self, grad: Array) -> Array:
        return self._swapped(self._along_rows("backward", self._swapped(grad), *self.saved))

    def _swapped(self, x: Array) -> Array:
        if self.axis >= x.ndim - 1:
            return x
        axes = list(range(x.ndim))
        axes[self.axis], axes[-1] = axes[-1], axes[self.axis]
        return permute(x, axes)

    def _along_rows(self, direction: str, *inputs: Array) -> Array:
        out, logarithm = inputs[0].new(), self.name == "log_softmax"
        if out.size == 0:
            return out
        width = out.shape[-1] if out.ndim else 1
        rows = out.size // width
        if out.device is None:
            definition = softmax_numpy if direction == "forward" else softmax_backward_numpy
            matrices = [x.view((rows, width)) for x in inputs]
            on_cpu(definition, [*matrices, logarithm], out.view((rows, width)))
        else:
            teams = teams_for(out.device, width, self.workgroup_size, items_wanted=4, most_items=8)
            kernel = builtin(f"softmax/{direction}", logarithm=logarithm, **teams.config(out))
            kernel(*inputs, out, rows=rows, chunks=teams.chunks, workgroups=teams.grid(out, rows))
        return out


_LOSS_GRADIENT = Formula(
    "(exp(log_p) - f32(label == wanted)) * g / rows",
    lambda log_p, label, wanted, g, rows: (np.exp(log_p) - (label == wanted)) * g / rows,
)


class CrossEntropy(Op):
    """The mean over rows of -log_softmax(logits)[target], with the classes on the last axis."""

    name = "cross_entropy"

    def forward(self, logits: Array, targets: Array) -> Array:
        if targets.dtype.kind == "f":
            raise ArgumentTypeError(
                f"cross_entropy: targets are class numbers, so int32, not {targets.dtype}."
            )
        if logits.ndim == 0 or targets.shape != logits.shape[:-1]:
            raise ArgumentError(
                f"cross_entropy: logits of shape {logits.shape} need one target for each row, "
                f"shape {logits.shape[:-1]}, not {targets.shape}."
            )
        classes, wanted = logits.shape[-1], download_indices(targets).reshape(-1).astype(np.int64)
        if (wrong := wanted[(wanted < 0) | (wanted >= classes)]).size:
            raise OutOfRangeError(
                f"cross_entropy: target {wrong[0]} is out of range for {classes} classes."
            )
        log_p = Softmax("log_softmax", -1).forward(logits)
        self.save(log_p, targets)
        positions = (np.arange(wanted.size) * classes + wanted).astype(np.uint32)
        picked = gather(log_p.view((log_p.size,)), positions)
        return NEGATED(self.name, reduce("sum", picked, [0], mean=True)).view(())

    def backward(self, grad: Array) -> tuple[Array, None]:
        log_p, targets = self.saved
        labels = upload(np.arange(log_p.shape[-1], dtype=INT32), log_p.device)
        wanted = targets.view((*targets.shape, 1))
        name = "cross_entropy_backward"
        return _LOSS_GRADIENT(name, log_p, labels, wanted, grad, targets.size), None
