"""2-D convolution, as matmuls whose operands are read straight from the images."""

import math
from typing import Any

import numpy as np

from gpulab.errors import ArgumentError
from gpulab.ops import ladder
from gpulab.ops.base import Op, on_cpu
from gpulab.ops.checks import pair, whole_number
from gpulab.ops.elementwise import cast, full
from gpulab.ops.ladder import Problem
from gpulab.ops.ladder_launch import slice_length
from gpulab.ops.limits import grid
from gpulab.ops.reduce import reduce, reduce_middle
from gpulab.ops.windows import slide
from gpulab.rounding import ceil_div
from gpulab.runtime.array import Array
from gpulab.runtime.dtypes import float_type
from gpulab.runtime.kernel import builtin
from gpulab.wgsl.scalars import FLOAT32, WGSL_NAMES


class Conv2d(Op):
    """Takes x (batch, channels, height, width), a weight and a bias, which may be None."""

    name = "conv2d"

    def __init__(self, stride: Any, padding: Any, dilation: Any, groups: int) -> None:
        self.stride = pair(self.name, "stride", stride, 1)
        self.border = pair(self.name, "padding", padding, 0)
        self.dilation = pair(self.name, "dilation", dilation, 1)
        self.groups = whole_number(self.name, "groups", groups, 1)

    def forward(self, x: Array, weight: Array, bias: Array | None) -> Array:
        self._check_weight(weight, bias)
        filters, channels, height, width = weight.shape
        self.windows = slide(self.name, x, (height, width), self.stride, self.border, self.dilation)
        self._check_groups(x, weight)
        self.filters, self.channels = filters // self.groups, channels  # In each group.
        self.taps = channels * height * width  # The weights of one filter.
        self.positions = math.prod(x.shape[:-3] + self.windows.output)  # Where it is applied.

        dtype = float_type(*(array.dtype for array in (x, weight, bias) if array is not None))
        x, weight = cast(x, dtype), cast(weight, dtype)
        bias = None if bias is None else cast(bias, dtype)
        self.save(x, weight)
        out = x.new((*x.shape[:-3], filters, *self.windows.output))
        if out.size and x.device is None:
            on_cpu(lambda *inputs: self._numpy(*inputs).reshape(out.shape), [x, weight, bias], out)
        elif out.size:
            problem = Problem(self.groups, m=self.filters, n=self.positions, k=self.taps)
            buffers = [x, weight, out] if bias is None else [x, weight, bias, out]
            self._launch("forward", problem, problem.k, buffers, has_bias=bias is not None)
        return out

    def backward(self, grad: Array) -> tuple[Array | None, Array | None, Array | None]:
        x, weight = self.saved
        needs_x, needs_weight, needs_bias = self.needs_grad
        other_axes = [axis for axis in range(grad.ndim) if axis != grad.ndim - 3]
        grad_bias = reduce("sum", grad, other_axes).view(weight.shape[:1]) if needs_bias else None
        if grad.size == 0:
            grad_x, grad_weight = (full(a.shape, 0, a.dtype, a.device) for a in (x, weight))
        elif x.device is None:
            grad_x, grad_weight = x.new(), weight.new()
            on_cpu(self._numpy_backward, [grad, x, weight], grad_x, grad_weight)
        else:
            return (
                self._input_gradient(grad) if needs_x else None,
                self._weight_gradient(grad) if needs_weight else None,
                grad_bias,
            )
        return grad_x, grad_weight, grad_bias

    def _input_gradient(self, grad: Array) -> Array:
        x, weight = self.saved
        pixels, taps = x.size // x.shape[-3], self.filters * math.prod(self.windows.window)
        problem, grad_x = Problem(self.groups, m=self.channels, n=pixels, k=taps), x.new()
        self._launch("backward_input", problem, problem.k, [grad, weight, grad_x])
        return grad_x

    def _weight_gradient(self, grad: Array) -> Array:
        """A small result with a long sum, so several workgroups each add up a slice."""
        x, weight = self.saved
        problem = Problem(self.groups, self.filters, self.taps, self.positions, transpose_b=True)
        length = slice_length(x.device, problem, ladder.pipelined_for(x.device, problem))
        slices = ceil_div(problem.k, length)
        partials = x.new((self.groups, slices, self.filters * self.taps), FLOAT32)
        self._launch("backward_weight", problem, length, [grad, x, partials])
        return reduce_middle("sum", partials, FLOAT32).view(weight.shape)

    def _launch(
        self, shader: str, problem: Problem, length: int, buffers: list[Array], **flags: bool
    ) -> None:
        """Run one of the three kernels. A workgroup takes `length` terms of the sum."""
        first = buffers[0]
        rung, slices = ladder.pipelined_for(first.device, problem), ceil_div(problem.k, length)
        kernel = builtin(
            f"conv/{shader}",
            scalar=WGSL_NAMES[first.dtype],
            groups=self.groups,
            channels=self.channels,
            filters=self.filters,
            transpose_b=problem.transpose_b,
            **self.windows._asdict(),
            **rung.template_values,
            **flags,
        )
        across, folds = grid(first, problem.n, rung.columns)
        workgroups = across, ceil_div(problem.m, rung.rows) * folds, self.groups * slices
        sizes = {"m": problem.m, "n": problem.n, "k": problem.k, "slices": slices}
        kernel(*buffers, **sizes, slice_length=length, across=across, workgroups=workgroups)

    def _check_weight(self, weight: Array, bias: Array | None) -> None:
        if weight.ndim != 4 or 0 in weight.shape[1:]:
            raise ArgumentError(
                f"conv2d: the weight is (filters, channels, height, width), not {weight.shape}."
            )
        if bias is not None and bias.shape != weight.shape[:1]:
            raise ArgumentError(
                f"conv2d: the bias needs shape {weight.shape[:1]}, not {bias.shape}."
            )

    def _check_groups(self, x: Array, weight: Array) -> None:
        channels = weight.shape[1] * self.groups
        if x.shape[-3] != channels or weight.shape[0] % self.groups:
            raise ArgumentError(
                f"conv2d: with groups={self.groups}, a weight of shape {weight.shape} needs "
                f"{channels} input channels and filters that the groups share evenly, but x has "
                f"shape {x.shape}."
            )

    # In the NumPy definitions: n image, g group, c channel, f filter, yx output, ij window.

    def _grouped(self, x: np.ndarray, weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        images = x.reshape(-1, self.groups, self.channels, *self.windows.image)
        return self.windows.gather(images), weight.reshape(self.groups, -1, *weight.shape[1:])

    def _numpy(self, x: np.ndarray, weight: np.ndarray, bias: np.ndarray | None) -> np.ndarray:
        out = np.einsum("ngcyxij,gfcij->ngfyx", *self._grouped(x, weight), optimize=True)
        return out if bias is None else out + bias.reshape(self.groups, -1, 1, 1)

    def _numpy_backward(self, grad: np.ndarray, x: np.ndarray, weight: np.ndarray) -> tuple:
        patches, filters = self._grouped(x, weight)
        grad = grad.reshape(-1, self.groups, self.filters, *self.windows.output)
        grad_patches = np.einsum("ngfyx,gfcij->ngcyxij", grad, filters, optimize=True)
        grad_weight = np.einsum("ngfyx,ngcyxij->gfcij", grad, patches, optimize=True)
        grad_x = self.windows.scatter(grad_patches)
        return grad_x.reshape(x.shape), grad_weight.reshape(weight.shape)
