"""2-D convolution as an op. conv_launch.py chooses its kernels."""

from typing import Any

import numpy as np

from gpulab.errors import ArgumentError
from gpulab.ops import conv_launch
from gpulab.ops.base import Op, on_cpu
from gpulab.ops.checks import pair, whole_number
from gpulab.ops.elementwise import cast, full
from gpulab.ops.reduce import reduce
from gpulab.ops.windows import slide
from gpulab.runtime.array import Array
from gpulab.runtime.dtypes import float_type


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
        self.windows = slide(
            self.name, x.shape, (height, width), self.stride, self.border, self.dilation
        )
        self._check_groups(x, weight)
        self.filters, self.channels = filters // self.groups, channels  # In each group.
        self.layer = conv_launch.Layer(self.groups, self.channels, self.filters, self.windows)

        dtype = float_type(*(array.dtype for array in (x, weight, bias) if array is not None))
        x, weight = cast(x, dtype), cast(weight, dtype)
        bias = None if bias is None else cast(bias, dtype)
        self.save(x, weight)
        out = x.new((*x.shape[:-3], filters, *self.windows.output))
        if out.size and x.device is None:
            on_cpu(lambda *inputs: self._numpy(*inputs).reshape(out.shape), [x, weight, bias], out)
        elif out.size:
            conv_launch.forward(self.layer, x, weight, bias, out)
        return out

    def backward(self, grad: Array) -> tuple[Array | None, Array | None, Array | None]:
        x, weight = self.saved
        needs_x, needs_weight, needs_bias = self.needs_grad
        other_axes = [axis for axis in range(grad.ndim) if axis != grad.ndim - 3]
        grad_bias = reduce("sum", grad, other_axes).view(weight.shape[:1]) if needs_bias else None
        grad_x: Array | None
        grad_weight: Array | None
        if grad.size == 0:
            grad_x, grad_weight = (full(a.shape, 0, a.dtype, a.device) for a in (x, weight))
        elif x.device is None:
            grad_x, grad_weight = x.new(), weight.new()
            on_cpu(self._numpy_backward, [grad, x, weight], grad_x, grad_weight)
        else:
            grad_x = x.new() if needs_x else None
            grad_weight = weight.new() if needs_weight else None
            if grad_x is not None:
                conv_launch.input_gradient(self.layer, grad, weight, grad_x)
            if grad_weight is not None:
                conv_launch.weight_gradient(self.layer, grad, x, grad_weight)
        return grad_x, grad_weight, grad_bias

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
