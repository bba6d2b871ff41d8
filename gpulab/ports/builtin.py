"""The kernels that have names: matmul, conv2d and the elementwise ops, from shaders/ports/."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from gpulab.errors import ArgumentError, ArgumentTypeError, LimitError
from gpulab.ops.checks import broadcast_shapes
from gpulab.ports.launch import Launch, whole_number, whole_numbers
from gpulab.ports.port import Options, Port
from gpulab.ports.rendering import KernelSource, render, translated
from gpulab.rounding import ceil_div
from gpulab.runtime.array import Shape
from gpulab.wgsl.template import shipped

# The largest block in CUDA and in Metal. An OpenCL device's own limit is checked at launch.
MAX_BLOCK = 1024
MAX_TILE = math.isqrt(MAX_BLOCK)
# Keeps the coordinates of a padded image within an int.
MAX_CONV_STEP = 2**16
# The sizes that the tensor-core kernel's template and its launch must agree on.
WMMA = {"tile": 128, "depth": 32, "pad": 8, "threads": 256, "fragment": 16}

UNARY = {
    "exp": "exp(x)",
    "log": "log(x)",
    "sigmoid": "1.0 / (1.0 + exp(-x))",
    "tanh": "tanh(x)",
    "relu": "select(x, 0.0, x < 0.0)",
}
BINARY = {
    "add": "x + y",
    "sub": "x - y",
    "mul": "x * y",
    "div": "x / y",
    # `max` and `min` drop a NaN, where NumPy keeps it. Only a NaN differs from itself.
    "maximum": "select(y, x, x > y || x != x)",
    "minimum": "select(y, x, x < y || x != x)",
    "pow": "pow(x, y)",
}


class Matmul(Port):
    """The product of two matrices, through shared tiles or on tensor cores."""

    def __init__(self) -> None:
        self.name = "matmul"
        self.defaults = {
            "tile": 16,
            "padding": 0,
            "transpose_a": False,
            "transpose_b": False,
            "tensor_cores": False,
        }

    def options(self, given: Options) -> Options:
        options = super().options(given)
        options["tile"] = whole_number("matmul: tile", options["tile"], 1, MAX_TILE)
        options["padding"] = whole_number("matmul: padding", options["padding"], 0, MAX_TILE)
        for flag in ("transpose_a", "transpose_b", "tensor_cores"):
            _require_bool(f"matmul: {flag}", options[flag])
        return options

    def check_target(self, target: str, options: Options) -> None:
        if options["tensor_cores"] and target != "cuda":
            raise ArgumentError(
                f"matmul: tensor_cores=True uses NVIDIA's WMMA, which {target!r} does not have. "
                "Use 'cuda', or leave tensor_cores out."
            )

    def program(self, dialect: str, options: Options) -> KernelSource:
        if not options["tensor_cores"]:
            return translated(self.name, shipped("ports/matmul.wgsl"), dialect, options)
        by_hand = shipped("ports/matmul_wmma.cu.jinja")
        return render(self.name, by_hand, dialect, {**options, "wmma": WMMA})

    def launch(self, shapes: Sequence[Shape], options: Options) -> Launch:
        self.expect_inputs(shapes, "a", "b")
        a, b = shapes
        if len(a) != 2 or len(b) != 2:
            raise ArgumentError(f"matmul: a and b must be 2-D, but their shapes are {a} and {b}.")
        m, k = a[::-1] if options["transpose_a"] else a
        rows, n = b[::-1] if options["transpose_b"] else b
        if k != rows:
            raise ArgumentError(
                f"matmul: after any transposes a is {m}×{k} and b is {rows}×{n}. "
                "a must have as many columns as b has rows."
            )
        sizes = {"m": m, "n": n, "k": k}
        if options["tensor_cores"]:
            blocks = ceil_div(m, WMMA["tile"]) * ceil_div(n, WMMA["tile"])
            return Launch(WMMA["threads"], blocks, _wmma_shared_bytes(options), (m, n), sizes)
        tile = options["tile"]
        grid = (ceil_div(n, tile), ceil_div(m, tile))
        return Launch((tile, tile), grid, 2 * 4 * tile * (tile + options["padding"]), (m, n), sizes)

    def stage(self, arrays: Sequence[np.ndarray], options: Options) -> list[np.ndarray]:
        if not options["tensor_cores"]:
            return super().stage(arrays, options)
        try:
            with np.errstate(over="raise", under="ignore"):
                return [np.asarray(array, np.float16, order="C") for array in arrays]
        except FloatingPointError:
            raise LimitError(
                "matmul: tensor cores read float16, and an input holds a value past its limit of "
                "±65,504. Scale the input down, or leave tensor_cores out."
            ) from None


class Conv2d(Port):
    """A convolution of NCHW images, with PyTorch's arguments."""

    def __init__(self) -> None:
        self.name = "conv2d"
        self.defaults = {
            "bias": False,
            "stride": 1,
            "padding": 0,
            "dilation": 1,
            "groups": 1,
            "workgroup_size": 256,
        }

    def split(self, inputs: Sequence[Any], given: Options) -> tuple[Sequence[Any], Options]:
        # The bias may come third or by keyword. The template only asks whether there is one.
        bias = given.get("bias")
        if not isinstance(bias, bool | None):
            inputs, bias = [*inputs, bias], True
        if len(inputs) == 3 and inputs[2] is None:
            inputs = inputs[:2]
        return super().split(inputs, {**given, "bias": len(inputs) > 2 if bias is None else bias})

    def options(self, given: Options) -> Options:
        options = super().options(given)
        _require_bool("conv2d: bias", options["bias"])
        for name, low in [("stride", 1), ("padding", 0), ("dilation", 1)]:
            sizes = whole_numbers(f"conv2d: {name}", options[name], low, MAX_CONV_STEP)
            if len(sizes) not in (1, 2):
                raise ArgumentError(f"conv2d: {name} must be a number or a pair, not {sizes}.")
            options[name] = (sizes[0], sizes[-1])
        options["groups"] = whole_number("conv2d: groups", options["groups"], 1)
        options["workgroup_size"] = _workgroup_size(self.name, options)
        return options

    def program(self, dialect: str, options: Options) -> KernelSource:
        return translated(self.name, shipped("ports/conv2d.wgsl"), dialect, options)

    def launch(self, shapes: Sequence[Shape], options: Options) -> Launch:
        self.expect_inputs(shapes, "images", "weight", *(["bias"] if options["bias"] else []))
        images, weight, *bias = shapes
        if len(images) != 4 or len(weight) != 4 or 0 in weight[2:]:
            raise ArgumentError(
                "conv2d: images must be (batch, channels, height, width) and weight (filters, "
                f"channels / groups, height, width), but their shapes are {images} and {weight}."
            )
        batch, channels, height, width = images
        filters, group_channels, filter_height, filter_width = weight
        groups = options["groups"]
        if channels != group_channels * groups or filters % groups:
            raise ArgumentError(
                f"conv2d: with groups={groups}, a weight of shape {weight} needs images of "
                f"{group_channels * groups} channels (they have {channels}), and a number of "
                f"filters that {groups} divides."
            )
        if bias and bias[0] != (filters,):
            raise ArgumentError(f"conv2d: bias must have shape {(filters,)}, not {bias[0]}.")

        out_height = _conv_extent(0, height, filter_height, options)
        out_width = _conv_extent(1, width, filter_width, options)
        sizes = {
            "channels": channels,
            "height": height,
            "width": width,
            "filters": filters,
            "filter_height": filter_height,
            "filter_width": filter_width,
            "out_height": out_height,
            "out_width": out_width,
        }
        shape, block = (batch, filters, out_height, out_width), options["workgroup_size"]
        return Launch(block, ceil_div(math.prod(shape), block), 0, shape, sizes)


class Elementwise(Port):
    """One of the ops in UNARY and BINARY."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.defaults = {"vector_width": 1, "workgroup_size": 256}

    def options(self, given: Options) -> Options:
        options = super().options(given)
        width = whole_number(f"{self.name}: vector_width", options["vector_width"], 1, 4)
        if width == 3:
            raise LimitError(f"{self.name}: vector_width must be 1, 2 or 4, not 3.")
        return {"vector_width": width, "workgroup_size": _workgroup_size(self.name, options)}

    def program(self, dialect: str, options: Options) -> KernelSource:
        op = {
            "op": self.name,
            "binary": self.name in BINARY,
            "expression": (UNARY | BINARY)[self.name],
        }
        return translated(self.name, shipped("ports/elementwise.wgsl"), dialect, options | op)

    def launch(self, shapes: Sequence[Shape], options: Options) -> Launch:
        self.expect_inputs(shapes, *(["x", "y"] if self.name in BINARY else ["x"]))
        shape = broadcast_shapes(self.name, *shapes)
        block = options["workgroup_size"]
        grid = ceil_div(math.prod(shape), block * options["vector_width"])
        return Launch(block, grid, output_shape=shape)

    def stage(self, arrays: Sequence[np.ndarray], options: Options) -> list[np.ndarray]:
        return super().stage(np.broadcast_arrays(*arrays), options)


def _require_bool(what: str, value: Any) -> None:
    if not isinstance(value, bool | np.bool_):
        raise ArgumentTypeError(f"{what} must be True or False, not {value!r}.")


def _workgroup_size(name: str, options: Options) -> int:
    return whole_number(f"{name}: workgroup_size", options["workgroup_size"], 1, MAX_BLOCK)


def _wmma_shared_bytes(options: Options) -> int:
    tile, depth, pad = WMMA["tile"], WMMA["depth"], WMMA["pad"]
    tall, wide = tile * (depth + pad), depth * (tile + pad)
    halves = (wide if options["transpose_a"] else tall) + (tall if options["transpose_b"] else wide)
    warps = WMMA["threads"] // 32
    return 2 * halves + 4 * warps * WMMA["fragment"] ** 2


def _conv_extent(axis: int, size: int, taps: int, options: Options) -> int:
    """The output's size along one axis of the image."""
    padded = size + 2 * options["padding"][axis]
    reach = options["dilation"][axis] * (taps - 1) + 1
    if reach > padded:
        raise ArgumentError(
            f"conv2d: the filter reaches across {reach} pixels, but the padded image's "
            f"{('height', 'width')[axis]} is {padded}. Add padding, or use a smaller filter."
        )
    return (padded - reach) // options["stride"][axis] + 1


BUILTIN: dict[str, Port] = {
    port.name: port for port in [Matmul(), Conv2d(), *map(Elementwise, BINARY | UNARY)]
}
