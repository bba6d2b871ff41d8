"""Which kernels a convolution and its two gradients run. shaders/conv/ explains each.

Most are matmuls whose operands are read straight from the images. A group with very few filters
would leave a tile nearly empty, so it has direct kernels.
"""

import math
from functools import lru_cache
from typing import Any, NamedTuple

from gpulab.ops import tiles, winograd
from gpulab.ops.ladder import Problem, Rung
from gpulab.ops.limits import BUSY_THREADS, WORKGROUP_SIZE, bindable, grid
from gpulab.ops.planned import planned
from gpulab.ops.reduce import reduce_middle
from gpulab.ops.windows import Windows
from gpulab.rounding import ceil_div, round_up
from gpulab.runtime.array import Array
from gpulab.runtime.kernel import Kernel, builtin
from gpulab.wgsl.scalars import FLOAT32, WGSL_NAMES

_FEW_FILTERS = 8
_LONGEST_STRIP = 14
_MOST_UNROLLED = 32  # The longest side of a window that a shader writes out.
_MOST_PATCHES = 1 << 26  # Values held at once for `fold`.


class Layer(NamedTuple):
    """`channels` and `filters` count those of one group."""

    groups: int
    channels: int
    filters: int
    windows: Windows

    @property
    def taps(self) -> int:
        """The weights of one filter."""
        return self.channels * math.prod(self.windows.window)

    @property
    def is_pointwise(self) -> bool:
        return self.windows[2:5] == ((1, 1), (1, 1), (0, 0))

    @property
    def is_direct(self) -> bool:
        is_short = max(self.windows.window[0], self.windows.stride[0]) <= _MOST_UNROLLED
        is_thin = self.filters < 4 or (self.groups > 1 and self.filters <= _FEW_FILTERS)
        return is_short and is_thin

    @property
    def has_long_strides(self) -> bool:
        """Whether a window's taps lie closer together in memory than neighbouring windows do."""
        return min(self.windows.stride[1], self.windows.window[1]) >= 4

    def pointwise(self) -> "Layer":
        """The 1×1 convolution that gives the same outputs from windows laid out as planes."""
        line = (1, math.prod(self.windows.output))
        windows = Windows(line, line, (1, 1), (1, 1), (0, 0), (1, 1))
        return Layer(self.groups, self.taps, self.filters, windows)


@planned
def forward(layer: Layer, x: Array, weight: Array, bias: Array | None, out: Array) -> None:
    inputs = [x, weight] if bias is None else [x, weight, bias]
    if layer.is_direct:
        _direct("direct", layer, inputs, out)
    elif winograd.suits(layer.windows, x, weight):
        winograd.forward(layer.windows.border, x, weight, bias, out)
    else:
        sizes = layer.groups, layer.filters, out.size // out.shape[-3], layer.taps
        _product("forward", layer, Problem(*sizes, transpose_b=layer.has_long_strides), inputs, out)


@planned
def input_gradient(layer: Layer, grad: Array, weight: Array, out: Array) -> None:
    windows = layer.windows
    if layer.is_direct:
        _direct("direct_backward_input", layer, [grad, weight], out)
    elif winograd.suits(windows, out, weight):
        winograd.input_gradient(windows.border, grad, weight, out)
    elif images := _images_to_fold(layer, grad):
        _fold(layer, grad, weight, out, images)
    else:
        pixels = out.size // out.shape[-3]
        sizes = layer.groups, layer.channels, pixels, layer.filters * math.prod(windows.window)
        problem = Problem(*sizes, transpose_a=layer.is_pointwise)
        _product("backward_input", layer, problem, [grad, weight], out)


@planned
def weight_gradient(layer: Layer, grad: Array, x: Array, out: Array) -> None:
    if layer.is_direct:
        _direct_weight_gradient(layer, grad, x, out)
    elif winograd.suits(layer.windows, x, out):
        winograd.weight_gradient(layer.windows.border, grad, x, out)
    else:
        sizes = layer.groups, layer.filters, layer.taps, grad.size // grad.shape[-3]
        problem = Problem(*sizes, transpose_b=not layer.has_long_strides)
        _product("backward_weight", layer, problem, [grad, x], out)


def _product(shader: str, layer: Layer, problem: Problem, inputs: list[Array], out: Array) -> None:
    rung, length, slices = tiles.choose(out.gpu, problem)
    sums = out if slices == 1 else out.new((1, slices, out.size), FLOAT32)
    types = WGSL_NAMES[inputs[0].dtype], WGSL_NAMES[sums.dtype]
    kernel = _product_kernel(shader, layer, rung, *problem[4:6], *types, len(inputs) == 3)
    across, folds = grid(out, problem.n, rung.columns)
    workgroups = across, ceil_div(problem.m, rung.rows) * folds, layer.groups * slices
    sizes = {"m": problem.m, "n": problem.n, "k": problem.k, "slices": slices}
    kernel(*inputs, sums, **sizes, slice_length=length, across=across, workgroups=workgroups)
    if slices > 1:
        reduce_middle("sum", sums, out.dtype, out=out)


@lru_cache(maxsize=1024)
def _product_kernel(
    shader: str, layer: Layer, rung: Rung, ta: bool, tb: bool, scalar: str, result: str, bias: bool
) -> Kernel:
    layer = layer.pointwise() if layer.is_pointwise else layer  # A pixel's row then needs no sum.
    config = _geometry(layer)
    if shader != "backward_weight":
        plane = math.prod(layer.windows.output if shader == "forward" else layer.windows.image)
        if layer.is_pointwise and plane % 4 == 0:
            shader = "pointwise"
        config |= {"wide": plane % 4 == 0, "has_bias": bias}
    config |= {"transpose_a": ta, "transpose_b": tb, **rung.template_values}
    return builtin(f"conv/{shader}", scalar=scalar, result=result, **config)


def _images_to_fold(layer: Layer, grad: Array) -> int:
    """How many images `_fold` should take at once, or 0 if one matmul is the better way.

    That matmul has a row for each channel, so few channels leave its tiles empty. And with a
    stride, most of its terms are zeros: a pixel lies under only some of the taps.
    """
    windows = layer.windows
    is_wasteful = windows.stride != (1, 1) or (layer.channels < 16 <= layer.filters)
    if not is_wasteful or layer.is_pointwise or windows.window[1] > _MOST_UNROLLED:
        return 0
    room = min(_MOST_PATCHES, bindable(grad.gpu, FLOAT32))
    return room // (layer.groups * layer.taps * math.prod(windows.output))


def _fold(layer: Layer, grad: Array, weight: Array, out: Array, images: int) -> None:
    """The gradient of every window by a plain matmul, and then each pixel's sum of those."""
    grad, out = (x.view((x.size // math.prod(x.shape[-3:]), *x.shape[-3:])) for x in (grad, out))
    kernel = _plain_kernel("fold", layer, WGSL_NAMES[out.dtype])
    for first in range(0, grad.shape[0], images):
        some, pixels = grad.rows(first, first + images), out.rows(first, first + images)
        patches = some.new((some.size // layer.filters * layer.taps,), FLOAT32)
        sizes = layer.groups, layer.taps, some.size // some.shape[1], layer.filters
        problem = Problem(*sizes, transpose_a=True)
        _product("backward_input", layer.pointwise(), problem, [some, weight], patches)
        kernel(patches, pixels, count=pixels.size, workgroups=grid(out, pixels.size))


def _direct(shader: str, layer: Layer, inputs: list[Array], out: Array) -> None:
    kernel = _plain_kernel(shader, layer, WGSL_NAMES[out.dtype], len(inputs) == 3)
    height = out.shape[-2]
    count = out.size // height * ceil_div(height, kernel.config["strip"])
    kernel(*inputs, out, count=count, workgroups=grid(out, count))


def _direct_weight_gradient(layer: Layer, grad: Array, x: Array, out: Array) -> None:
    kernel = _plain_kernel("direct_backward_weight", layer, WGSL_NAMES[out.dtype])
    height, width = layer.windows.output
    strips = grad.size // math.prod(grad.shape[-3:]) * ceil_div(height, kernel.config["strip"])
    columns = out.size // layer.windows.window[0] * width  # The threads of one slice.
    length = ceil_div(strips, ceil_div(2 * BUSY_THREADS, columns))
    slices = ceil_div(strips, length)
    partials, count = out.new((out.size, slices * width, 1), FLOAT32), slices * columns
    sizes = {"count": count, "strips": strips, "slices": slices, "slice_length": length}
    kernel(x, grad, partials, **sizes, workgroups=grid(out, count))
    reduce_middle("sum", partials, out.dtype, out=out)


@lru_cache(maxsize=1024)
def _plain_kernel(shader: str, layer: Layer, scalar: str, bias: bool = False) -> Kernel:
    """One of the kernels that are no matmul, told which rows a strip reads."""
    config = _geometry(layer)
    pixels, outputs, window, stride, border, dilation = (pair[0] for pair in layer.windows)
    offsets = range(0, window * dilation, dilation)
    if shader == "direct_backward_input":
        strip = config["strip"] = round_up(_strip(pixels), stride)
        # Each pixel of a strip, tap and row of outputs that meet, with the rows counted from 0 up.
        config["meetings"] = tuple(
            (j, down, (j + border % stride - offset) // stride + offsets[-1])
            for j in range(strip)
            for down, offset in enumerate(offsets)
            if (j + border - offset) % stride == 0
        )
    elif shader != "fold":
        strip = config["strip"] = _strip(outputs)
        rows = {j * stride + offset for j in range(strip) for offset in offsets}
        config["rows_read"] = tuple(sorted(rows))
    if shader == "direct":
        config["has_bias"] = bias
    return builtin(f"conv/{shader}", scalar=scalar, workgroup_size=WORKGROUP_SIZE, **config)


def _strip(height: int) -> int:
    """The length of the fewest strips that cover a column evenly."""
    return ceil_div(height, ceil_div(height, _LONGEST_STRIP))


def _geometry(layer: Layer) -> dict[str, Any]:
    counts = {"groups": layer.groups, "channels": layer.channels, "filters": layer.filters}
    return counts | layer.windows._asdict()
