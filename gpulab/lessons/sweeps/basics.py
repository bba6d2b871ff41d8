"""The recorded sweeps of the first five lessons, from workgroup sizes to transposes."""

import itertools
import math
from collections.abc import Callable
from typing import Any

from gpulab.core import functions
from gpulab.core.creation import arange, empty, randn, zeros
from gpulab.core.tensor import Tensor
from gpulab.errors import DeviceError, LimitError
from gpulab.perf.sweep import Sweep, sweep
from gpulab.runtime.device import device
from gpulab.runtime.kernel import builtin
from gpulab.runtime.pipeline import clear_cache

_SIDE, _QUICK_SIDE = 12288, 96  # Every stride divides their squares.
_GRID_WIDTH = 65536


def workgroup_size(quick: bool) -> Sweep:
    """The Mandelbrot set, with warps that are nearly empty and warps that are full."""
    rows, cols, steps = (24, 32, 8) if quick else (6144, 8192, 64)

    def paint(y: Tensor, workgroup_size: int) -> None:
        kernel = builtin("lessons/mandelbrot", workgroup_size=workgroup_size)
        kernel(y, rows=rows, cols=cols, steps=steps, threads=(cols, rows))

    # The iteration is chaotic, so only the same arithmetic gives the same counts.
    picture = empty((rows, cols))
    paint(picture, 64)
    sizes = [8, 64] if quick else [1, 2, 4, 8, 16, 32, 64, 128, 256, 2048]
    space = {"workgroup_size": sizes}
    return _sweep(paint, space, lambda **_: picture, (rows, cols), f"{rows}×{cols} pixels", quick)


def workgroup_shape(quick: bool) -> Sweep:
    """An image filter, with workgroups that are wide and workgroups that are tall."""
    x = _matrix(quick)
    side = x.shape[0]
    offsets = arange(side) / side - 0.5
    squares = offsets * offsets
    lit = x / (1 + 6 * (squares.reshape(side, 1) + squares))

    def light(y: Tensor, width: int, height: int) -> None:
        kernel = builtin("lessons/spotlight", width=width, height=height)
        kernel(x, y, rows=side, cols=side, threads=(side, side))

    space = {"width": [1, 4, 8, 16, 32, 64], "height": [1, 4, 8, 16, 32]}
    if quick:
        space = {"width": [4, 16], "height": [8]}
    return _sweep(light, space, lambda **_: lit, x.shape, f"{side}×{side} pixels", quick)


def pipeline_cache(quick: bool) -> Sweep:
    """One launch of a growing size, with its pipeline cached and with it compiled again."""
    x, kernel = _matrix(quick).reshape(-1), builtin("lessons/scale")

    def launch(y: Tensor, n: int, cache: str) -> None:
        if cache == "cold":
            clear_cache()
        kernel(x, y, n=n, factor=2.0, threads=_folded(n))

    space = {"n": [10**power for power in range(2, 4 if quick else 9)], "cache": ["warm", "cold"]}
    return _sweep(launch, space, lambda n, cache: 2 * x[:n], x.shape, "y = 2x", quick)


def work_per_byte(quick: bool) -> Sweep:
    """More and more arithmetic on the same bytes."""
    x, keep = _matrix(quick), 255 / 256

    def decay(y: Tensor, steps: int) -> None:
        kernel = builtin("lessons/decay", steps=steps)
        kernel(x, y, n=x.size, keep=keep, gain=1 - keep, threads=_folded(x.size // 4))

    return _sweep(
        decay,
        {"steps": [2**power for power in range(2 if quick else 10)]},
        lambda steps: 1 + (x - 1) * keep**steps,
        x.shape,
        f"{x.size:,} floats",
        quick,
        flops=lambda steps: 2 * steps * x.size,
        bytes=8 * x.size,
    )


def stride(quick: bool) -> Sweep:
    """The same floats, read further and further apart."""
    x = _matrix(quick)

    def unzip(y: Tensor, stride: int) -> None:
        kernel = builtin("lessons/unzip", stride=stride)
        kernel(x, y, records=x.size // stride, threads=_folded(x.size))

    return _sweep(
        unzip,
        {"stride": [1, 3] if quick else [1, 2, 3, 4, 8, 16, 32]},
        lambda stride: x.reshape(-1, stride).T,
        x.shape,
        f"{x.size:,} floats",
        quick,
        bytes=8 * x.size,
    )


def transpose_tile(quick: bool) -> Sweep:
    """A transpose through tiles of each size, with and without padding."""
    x = _matrix(quick)
    space = {"tile": [8] if quick else [4, 8, 16, 32], "padding": [0, 1, 2]}
    return _transposes(x, lambda y, tile, padding: _tiled(x, y, tile, padding), space, quick)


def transpose_kernels(quick: bool) -> Sweep:
    """The direct transpose, the tiled one and the padded one."""
    x = _matrix(quick)
    side = x.shape[0]

    def transpose(y: Tensor, kernel: str) -> None:
        if kernel == "direct":
            builtin("lessons/transpose_direct")(x, y, rows=side, cols=side, threads=(side, side))
        else:
            _tiled(x, y, tile=32, padding=int(kernel == "padded"))

    return _transposes(x, transpose, {"kernel": ["direct", "tiled", "padded"]}, quick)


def _tiled(x: Tensor, y: Tensor, tile: int, padding: int) -> None:
    side = x.shape[0]
    kernel = builtin("lessons/transpose_tiled", tile=tile, padding=padding)
    kernel(x, y, rows=side, cols=side, workgroups=(side // tile, side // tile))


def _transposes(x: Tensor, launch: Callable[..., None], space: dict, quick: bool) -> Sweep:
    turned, description = x.T, "×".join(map(str, x.shape))
    return _sweep(launch, space, lambda **_: turned, x.shape, description, quick, bytes=8 * x.size)


def _matrix(quick: bool) -> Tensor:
    """Random values, multiplied out on the device because the host would take seconds."""
    side = _QUICK_SIDE if quick else _SIDE
    return randn((side, 1), seed=0) * randn(side, seed=1) + randn(side, seed=2)


def _folded(threads: int) -> tuple[int, int]:
    return min(threads, _GRID_WIDTH), math.ceil(threads / _GRID_WIDTH)


def _sweep(
    launch: Callable[..., None],
    space: dict[str, Any],
    expected: Callable[..., Tensor],
    shape: tuple[int, ...],
    description: str,
    quick: bool,
    **work: Any,
) -> Sweep:
    """Check what `launch(y, **config)` writes to the start of `y` in every setting, then time it.

    The check runs on the device: `sweep`'s own would bring half a gigabyte to the host each time.
    """
    for values in itertools.product(*space.values()):
        config, y = dict(zip(space, values, strict=True)), zeros(shape)
        try:
            launch(y, **config)
        except LimitError:
            continue  # The sweep records it as illegal.
        want = expected(**config).reshape(-1)
        error = functions.abs(y.reshape(-1)[: want.size] - want).max().item()
        if not error < 1e-3:
            raise DeviceError(f"{config} is wrong by {error:.3g} on {device().name}.")
    return sweep(
        lambda **config: launch(y, **config),
        space,
        seconds=0 if quick else 0.04,
        description=description,
        progress=False,
        **work,
    )


SWEEPS: dict[str, Callable[[bool], Sweep]] = {
    "workgroup_size": workgroup_size,
    "workgroup_shape": workgroup_shape,
    "pipeline_cache": pipeline_cache,
    "work_per_byte": work_per_byte,
    "stride": stride,
    "transpose_tile": transpose_tile,
    "transpose_kernels": transpose_kernels,
}
