"""softmax and log_softmax."""

import numpy as np

from gpulab.ops.base import Op, on_cpu
from gpulab.ops.checks import launch_size, normal_axis
from gpulab.ops.copy import permute
from gpulab.ops.elementwise import cast
from gpulab.ops.planned import planned
from gpulab.ops.teams import teams_for
from gpulab.runtime.array import Array
from gpulab.runtime.dtypes import float_type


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

    def __init__(self, axis: int, workgroup_size: int | None = None, *, logarithm: bool) -> None:
        self.name, self.logarithm = "log_softmax" if logarithm else "softmax", logarithm
        self.axis, self.workgroup_size = axis, launch_size(self.name, workgroup_size)

    def forward(self, x: Array) -> Array:
        self.axis = normal_axis(self.name, self.axis, x.shape or (1,))
        x = self._swapped(cast(x, float_type(x.dtype)))
        out = _along_rows("forward", self.logarithm, self.workgroup_size, x)
        self.save(out)
        return self._swapped(out)

    def backward(self, grad: Array) -> Array:
        inputs = self._swapped(grad), *self.saved
        return self._swapped(_along_rows("backward", self.logarithm, self.workgroup_size, *inputs))

    def _swapped(self, x: Array) -> Array:
        if self.axis >= x.ndim - 1:
            return x
        axes = list(range(x.ndim))
        axes[self.axis], axes[-1] = axes[-1], axes[self.axis]
        return permute(x, tuple(axes))


@planned
def _along_rows(direction: str, logarithm: bool, threads: int | None, *inputs: Array) -> Array:
    out = inputs[0].new()
    if out.size == 0:
        return out
    width = out.shape[-1] if out.ndim else 1
    rows = out.size // width
    if out.device is None:
        definition = softmax_numpy if direction == "forward" else softmax_backward_numpy
        matrices = [x.view((rows, width)) for x in inputs]
        on_cpu(definition, [*matrices, logarithm], out.view((rows, width)))
    else:
        teams = teams_for(out.device, width, threads, items_wanted=4, most_items=8)
        batch = {} if teams.items else {"batch": 4 if teams.vector_size == 4 else 8}
        kernel = teams.kernel(f"softmax/{direction}", out, logarithm=logarithm, **batch)
        kernel(*inputs, out, rows=rows, vectors=teams.vectors, workgroups=teams.grid(out, rows))
    return out
