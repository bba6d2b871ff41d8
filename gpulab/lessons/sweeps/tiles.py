"""The recorded sweeps of the lessons on workgroup memory, reductions, matmuls and convolution."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gpulab.core.creation import empty, tensor
from gpulab.core.functions import conv2d, matmul
from gpulab.core.tensor import Tensor
from gpulab.ops.ladder import RUNGS
from gpulab.perf.sweep import Sweep, sweep
from gpulab.rounding import ceil_div
from gpulab.runtime.kernel import builtin

__all__ = ["SWEEPS"]

# Comparing all of a large result takes far longer than timing it, so only its last rows are.
_CHECKED_ROWS = 16
_GRID_WIDTH = 32768
_RANDOM_VALUES = 1_000_003  # A prime, so that no two rows or blocks hold the same values.

_sweep = partial(sweep, seconds=0.05, progress=False)


def _noise(*shape: int) -> np.ndarray:
    """Values from 0 to 1. They repeat, because drawing a gigabyte of them takes seconds."""
    return np.resize(np.random.default_rng(shape).random(_RANDOM_VALUES, np.float32), shape)


class _Stencil:
    """An image, and its brightest pixels by either kernel."""

    def __init__(self, quick: bool) -> None:
        self.side = side = 40 if quick else 8192
        self.image = _noise(side, side)
        self.x, self.y = tensor(self.image), empty((side, side))

    def run(self, kernel: str, **config: Any) -> Tensor:
        size = {"rows": self.side, "cols": self.side, "threads": (self.side, self.side)}
        return builtin(f"lessons/brightest_{kernel}", **config)(self.x, self.y, **size)

    def want(self, halo: int) -> np.ndarray:
        padded = np.pad(self.image[-_CHECKED_ROWS - halo :], ((0, halo), (halo, halo)), "edge")
        return sliding_window_view(padded, (2 * halo + 1,) * 2).max(axis=(2, 3))

    def sweep(self, fn: Callable[..., Tensor], space: dict[str, list]) -> Sweep:
        description = f"{self.side}×{self.side} pixels"
        return _sweep(
            lambda **config: fn(**config)[-_CHECKED_ROWS:],
            space,
            self.want,
            description=description,
        )


def stencil_tiles(quick: bool) -> Sweep:
    """The tiled stencil, by tile and halo."""
    stencil = _Stencil(quick)
    space = {"tile": [8], "halo": [2]} if quick else {"tile": [4, 8, 16, 32], "halo": [1, 2, 4]}
    return stencil.sweep(partial(stencil.run, "tiled", barrier=True), space)


def stencil_kernels(quick: bool) -> Sweep:
    """The stencil with and without workgroup memory."""
    stencil = _Stencil(quick)
    settings: dict[str, dict] = {"direct": {}, "tiled": {"tile": 16, "barrier": True}}
    return stencil.sweep(
        lambda halo, kernel: stencil.run(kernel, halo=halo, **settings[kernel]),
        {"halo": [1] if quick else [1, 2, 4], "kernel": [*settings]},
    )


def _sums(quick: bool, space: dict[str, list]) -> Sweep:
    values = _noise(5000 if quick else 2**28)
    whole = tensor(values)

    def total(items: int, workgroup_size: int = 256, combine: str = "tree") -> Tensor:
        shader = "lessons/block_sum" if combine == "tree" else "lessons/block_sum_subgroups"
        kernel, x = builtin(shader, workgroup_size=workgroup_size, items=items), whole
        while x.size > 1:
            blocks = ceil_div(x.size, workgroup_size * items)
            grid = min(blocks, _GRID_WIDTH), ceil_div(blocks, _GRID_WIDTH)
            x = kernel(x, empty(blocks), n=x.size, workgroups=grid)
        return x

    want = values.sum(dtype=np.float64)
    return _sweep(total, space, want, bytes=values.nbytes, description=f"{values.size:,} elements")


def sum_blocks(quick: bool) -> Sweep:
    """A sum by trees, by workgroup size and elements for each thread."""
    space = {"workgroup_size": [32, 64, 128, 256, 1024], "items": [1, 4, 16, 64]}
    return _sums(quick, {"workgroup_size": [32], "items": [4]} if quick else space)


def sum_subgroups(quick: bool) -> Sweep:
    """A sum by trees and by subgroups."""
    return _sums(
        quick, {"items": [4] if quick else [1, 4, 16, 64], "combine": ["tree", "subgroups"]}
    )


def _matmuls(side: int, space: dict[str, list], **fixed: Any) -> Sweep:
    left, right = _noise(2, side, side) - np.float32(0.5)
    a, b = tensor(left), tensor(right)
    return _sweep(
        lambda **config: matmul(a, b, **config, **fixed)[-_CHECKED_ROWS:],
        space,
        left[-_CHECKED_ROWS:] @ (right.T if fixed.get("transpose_b") else right),
        flops=2 * side**3,
        description=f"{side}×{side}×{side}",
    )


def matmul_rungs(quick: bool) -> Sweep:
    """Every rung of the ladder, with its default settings."""
    return _matmuls(24 if quick else 4096, {"kernel": [*RUNGS][: 3 if quick else None]})


def matmul_workgroups(quick: bool) -> Sweep:
    """The first two rungs, by workgroup size."""
    sizes = [(4, 4)] if quick else [(2, 2), (4, 4), (8, 8), (16, 16), (32, 8), (32, 32)]
    space: dict[str, list] = {"workgroup_size": sizes, "kernel": ["naive", "coalesced"]}
    return _matmuls(24 if quick else 2048, space)


def matmul_tiles(quick: bool) -> Sweep:
    """The tiled rung, by tile size. No device has the threads for the last."""
    tiles = [8] if quick else [2, 4, 8, 16, 32, 64]
    return _matmuls(24 if quick else 2048, {"tile": tiles}, kernel="tiled")


def matmul_padding(quick: bool) -> Sweep:
    """The tiled rung with a transposed operand, which is where padding matters."""
    space = {"tile": [8] if quick else [8, 16, 32], "padding": [0, 1]}
    return _matmuls(24 if quick else 2048, space, kernel="tiled", transpose_b=True)


def matmul_registers(quick: bool) -> Sweep:
    """The register rung, by the tiles of a workgroup and of a thread."""
    space = {"tile": [16, 32, 64, 128], "thread_tile": [1, 2, 4, 8]}
    space = {"tile": [16], "thread_tile": [2]} if quick else space
    return _matmuls(24 if quick else 4096, space, kernel="register", depth=8)


def matmul_sizes(quick: bool) -> Sweep:
    """The top rung's tile against the size of the result, which decides the number of tiles."""
    k = 24 if quick else 8192

    @cache
    def operands(side: int) -> tuple[Tensor, Tensor, np.ndarray]:
        left, right = _noise(side, k) - np.float32(0.5), _noise(k, side) - np.float32(0.5)
        return tensor(left), tensor(right), left[-_CHECKED_ROWS:] @ right

    def multiply(side: int, tile: int) -> Tensor:
        a, b, _ = operands(side)
        c = matmul(a, b, kernel="pipelined", tile=tile, thread_tile=4 if tile == 32 else 8)
        return c[-_CHECKED_ROWS:]

    space = {"side": [512, 1024, 2048, 4096], "tile": [32, 64, 128]}
    return _sweep(
        multiply,
        {"side": [24], "tile": [32]} if quick else space,
        lambda side: operands(side)[2],
        flops=lambda side: 2 * side * side * k,
        description=f"side×side×{k}",
    )


def conv_methods(quick: bool) -> Sweep:
    """A 3×3 layer with as many filters as channels: directly, and as an implicit matmul."""
    side = 24 if quick else 1282
    out = side - 2

    @cache
    def operands(channels: int) -> tuple[Tensor, Tensor, np.ndarray]:
        image, weight = _noise(channels, side, side), _noise(channels, channels, 3, 3)
        windows = sliding_window_view(image[:, -_CHECKED_ROWS - 2 :], (3, 3), axis=(1, 2))
        return tensor(image), tensor(weight), np.einsum("cyxij,cij->yx", windows, weight[-1])

    def layer(channels: int, method: str) -> Tensor:
        x, w, _ = operands(channels)
        if method == "matmul":
            y = conv2d(x, w)
        else:
            sizes = {"channels": channels, "rows": side, "cols": side}
            direct = builtin("lessons/conv_direct", size=3)
            y = direct(x, w, empty((channels, out, out)), **sizes, threads=(out, out, channels))
        return y[-1][-_CHECKED_ROWS:]

    return _sweep(
        layer,
        {"channels": [2] if quick else [4, 16, 64], "method": ["direct", "matmul"]},
        lambda channels: operands(channels)[2],
        flops=lambda channels: 2 * 9 * (channels * out) ** 2,
        description=f"{side}×{side} pixels",
    )


SWEEPS: dict[str, Callable[[bool], Sweep]] = {
    record.__name__: record
    for record in (
        stencil_tiles,
        stencil_kernels,
        sum_blocks,
        sum_subgroups,
        matmul_rungs,
        matmul_workgroups,
        matmul_tiles,
        matmul_padding,
        matmul_registers,
        matmul_sizes,
        conv_methods,
    )
}
