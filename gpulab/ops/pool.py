"""Max pooling and average pooling."""

import math
from typing import Any

import numpy as np

from gpulab.errors import ArgumentError
from gpulab.ops.base import Op, on_cpu
from gpulab.ops.checks import pair
from gpulab.ops.elementwise import cast
from gpulab.ops.limits import grid
from gpulab.ops.windows import slide
from gpulab.runtime.array import Array
from gpulab.runtime.dtypes import float_type
from gpulab.runtime.kernel import builtin
from gpulab.wgsl.scalars import INT32, WGSL_NAMES

_WORKGROUP_SIZE = 128


class Pool2d(Op):
    """`op` is "max" or "avg". As in PyTorch, the first maximum in a window gets its gradient."""

    def __init__(
        self, op: str, size: Any, stride: Any, padding: Any, ceil_mode: bool, count_padding: bool
    ) -> None:
        self.op, self.name = op, f"{op}_pool2d"
        self.window = pair(self.name, "kernel_size", size, 1)
        self.stride = self.window if stride is None else pair(self.name, "stride", stride, 1)
        self.border = pair(self.name, "padding", padding, 0)
        self.ceil_mode, self.count_padding = bool(ceil_mode), bool(count_padding)
        if any(border >= side for border, side in zip(self.border, self.window, strict=True)):
            raise ArgumentError(
                f"{self.name}: padding {self.border} must be less than the window {self.window}, "
                "or a window could hold nothing but padding."
            )

    def forward(self, x: Array) -> Array:
        self.windows = slide(
            self.name, x.shape, self.window, self.stride, self.border, ceil_mode=self.ceil_mode
        )
        x, self.shape = cast(x, float_type(x.dtype)), x.shape
        out = x.new(x.shape[:-2] + self.windows.output)
        winners = [out.new(dtype=INT32)] if self.op == "max" else []
        if x.device is None:
            on_cpu(self._max if winners else self._average, [x], out, *winners)
        else:
            self._launch(self.op, x, out, *winners)
        self.save(*winners)
        return out

    def backward(self, grad: Array) -> Array:
        grad_x, winners = grad.new(self.shape), self.saved
        if grad.device is None:
            definition = self._max_backward if winners else self._average_backward
            on_cpu(definition, [grad, *winners], grad_x)
        else:
            self._launch(f"{self.op}_backward", grad, grad_x, *winners)
        return grad_x

    def _launch(self, shader: str, x: Array, out: Array, *winners: Array) -> None:
        config: dict[str, Any] = self.windows._asdict() | {"workgroup_size": _WORKGROUP_SIZE}
        del config["dilation"]
        if self.op == "avg":
            config["count_padding"] = self.count_padding
        kernel = builtin(f"pool/{shader}", scalar=WGSL_NAMES[x.dtype], **config)
        kernel(x, out, *winners, count=out.size, workgroups=grid(x, out.size, _WORKGROUP_SIZE))

    def _max(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The maxima, and where in the flattened `x` each was found."""
        places = self.windows.gather(np.arange(x.size).reshape(x.shape), x.size)
        values = self.windows.gather(x, -np.inf)
        largest = values.max((-2, -1), keepdims=True)
        wins = (values == largest) | np.isnan(values)
        return largest[..., 0, 0], np.where(wins, places, x.size).min((-2, -1))

    def _max_backward(self, grad: np.ndarray, winners: np.ndarray) -> np.ndarray:
        sums = np.bincount(winners.ravel(), grad.ravel(), minlength=math.prod(self.shape))
        return sums.reshape(self.shape)

    def _areas(self) -> np.ndarray:
        return self.windows.inside(self.border if self.count_padding else (0, 0)).sum((-2, -1))

    def _average(self, x: np.ndarray) -> np.ndarray:
        return self.windows.gather(x).sum((-2, -1)) / self._areas()

    def _average_backward(self, grad: np.ndarray) -> np.ndarray:
        return self.windows.scatter((grad / self._areas())[..., None, None])
