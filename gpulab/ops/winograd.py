"""A 3×3 convolution by Winograd's method, which takes 16 products for 2×2 outputs instead of 36.

For a 4×4 tile of pixels X and a filter W, those outputs are A ((G W Gᵀ) * (B X Bᵀ)) Aᵀ, where *
goes value by value. Summed over the channels, each of the 16 values is a matmul. The transforms
cost extra trips through memory, which only many channels repay.
"""

import math

from gpulab.ops.ladder_launch import multiply
from gpulab.ops.limits import WORKGROUP_SIZE, bindable, grid
from gpulab.ops.windows import Pair, Windows
from gpulab.rounding import ceil_div
from gpulab.runtime.array import Array
from gpulab.runtime.kernel import builtin
from gpulab.wgsl.scalars import FLOAT32, WGSL_NAMES

Matrix = tuple[tuple[float, ...], ...]

_A: Matrix = ((1, 1, 1, 0), (0, 1, -1, -1))
_B: Matrix = ((1, 0, -1, 0), (0, 1, 1, 0), (0, -1, 1, 0), (0, 1, 0, -1))
_G: Matrix = ((1, 0, 0), (0.5, 0.5, 0.5), (0.5, -0.5, 0.5), (0, 0, 1))
_A_TRANSPOSED, _G_TRANSPOSED = (tuple(zip(*matrix, strict=True)) for matrix in (_A, _G))
_G_MIRRORED = tuple(row[::-1] for row in _G)

_FEWEST_CHANNELS = 96
_FEWEST_PRODUCTS = 1 << 26  # In each of the 16 matmuls. Less does not repay four launches.
_MOST_VALUES = 1 << 27  # In one set of matrices.


def suits(windows: Windows, x: Array, weight: Array) -> bool:
    """Whether the method applies to this convolution, is the fastest, and has room."""
    is_plain = (windows.window, windows.stride, windows.dilation) == ((3, 3), (1, 1), (1, 1))
    if not is_plain or max(windows.border) > 2 or weight.shape[1] != x.shape[-3]:
        return False
    fewer, more = sorted(weight.shape[:2])
    tiles = math.prod(x.shape[:-3] + _tiles(tuple(map(max, windows.image, windows.output))))
    fits = 16 * more * max(tiles, fewer) <= min(_MOST_VALUES, bindable(x.gpu, FLOAT32))
    return fits and fewer >= _FEWEST_CHANNELS and tiles * fewer * more >= _FEWEST_PRODUCTS


def forward(border: Pair, x: Array, weight: Array, bias: Array | None, out: Array) -> None:
    tiles = _tiles(out.shape)
    sums = multiply(_filters(_G, weight), _spread(_B, x, tiles, border), False, False, None)
    _collect(_A, sums, tiles, bias, out)


def input_gradient(border: Pair, grad: Array, weight: Array, out: Array) -> None:
    """It is a convolution too: with each filter mirrored, and filters and channels swapped."""
    tiles, rest = _tiles(out.shape), (2 - border[0], 2 - border[1])
    sums = multiply(
        _filters(_G_MIRRORED, weight), _spread(_B, grad, tiles, rest), True, False, None
    )
    _collect(_A, sums, tiles, None, out)


def weight_gradient(border: Pair, grad: Array, x: Array, out: Array) -> None:
    """The forward pass's steps from the outputs back to the filters, each one transposed."""
    tiles = _tiles(grad.shape)
    grads, pixels = _spread(_A_TRANSPOSED, grad, tiles, (0, 0)), _spread(_B, x, tiles, border)
    sums = multiply(grads, pixels, False, True, None)
    _collect(_G_TRANSPOSED, sums, (1, 1), None, out.view((out.size // 9, 3, 3)))


def _tiles(shape: tuple[int, ...]) -> Pair:
    return ceil_div(shape[-2], 2), ceil_div(shape[-1], 2)


def _filters(matrix: Matrix, weight: Array) -> Array:
    """As (16, filters, channels). Each 3×3 is a plane of one tile."""
    planes = weight.view((weight.size // 9, 3, 3))
    return _spread(matrix, planes, (1, 1), (0, 0)).view((16, *weight.shape[:2]))


def _spread(matrix: Matrix, planes: Array, tiles: Pair, border: Pair) -> Array:
    out = planes.new((16, planes.shape[-3], math.prod(planes.shape[:-3] + tiles)), FLOAT32)
    _transform("spread", planes, out, [planes, out], matrix=matrix, tiles=tiles, border=border)
    return out


def _collect(matrix: Matrix, sums: Array, tiles: Pair, bias: Array | None, out: Array) -> None:
    buffers = [sums, out] if bias is None else [sums, bias, out]
    config = {"matrix": matrix, "tiles": tiles, "border": (0, 0), "has_bias": bias is not None}
    _transform("collect", out, sums, buffers, **config)


def _transform(way: str, planes: Array, matrices: Array, buffers: list, **config: object) -> None:
    config |= {"scalar": WGSL_NAMES[planes.dtype], "workgroup_size": WORKGROUP_SIZE}
    kernel = builtin(f"conv/winograd_{way}", None, size=planes.shape[-2:], **config)
    count = matrices.size // 16
    kernel(*buffers, count=count, channels=planes.shape[-3], workgroups=grid(planes, count))
