"""What the lessons' sweeps share: large inputs made quickly, and cheap ways to check results."""

import itertools
import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from gpulab.core import functions
from gpulab.core.creation import randn, tensor, zeros
from gpulab.core.tensor import Tensor
from gpulab.errors import DeviceError, LimitError
from gpulab.perf.clock import time_launches
from gpulab.perf.sizing import benchmark_size
from gpulab.perf.space import Space
from gpulab.perf.sweep import Sweep, sweep
from gpulab.runtime.device import device

Problem = tuple[Callable[..., Any], Callable[..., Any]]  # What to time, and its NumPy reference.

_EPS = 1e-6
# Comparing all of a large result takes far longer than timing it, so only its last rows are.
CHECKED_ROWS = 16
_RANDOM_VALUES = 1_000_003  # A prime, so that no two rows or blocks hold the same values.
_SIDE, _QUICK_SIDE = 12288, 96  # Lesson 4's strides must divide the number of elements.
_GRID_WIDTH = 65536
_KERNEL_SAMPLES = 9

lesson_sweep = partial(sweep, seconds=0.05, progress=False)


def host_noise(*shape: int) -> np.ndarray:
    """Values from 0 to 1. They repeat, because drawing a gigabyte of them takes seconds."""
    return np.resize(np.random.default_rng(shape).random(_RANDOM_VALUES, np.float32), shape)


def device_noise(size: int, seed: int) -> Tensor:
    """Random numbers, mixed on the device. The host would take seconds to draw so many."""
    side = np.gcd(size, 4096)
    return (randn((size // side, 1), seed=seed) * randn(side, seed=seed + 100)).reshape(-1)


def square_noise(quick: bool, h100_seconds: float = 0.01) -> Tensor:
    """The random matrix that the first lessons' kernels work on."""
    side = benchmark_size(quick, _QUICK_SIDE, _SIDE, h100_seconds, power=2)
    return device_noise(side * side, seed=0).reshape(side, side)


def folded(threads: int) -> tuple[int, int]:
    """A line of threads folded into rows, since a grid's width is limited."""
    return min(threads, _GRID_WIDTH), math.ceil(threads / _GRID_WIDTH)


def checked_on_device(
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


def checked_then_timed(
    problem: Callable[[int], Problem], space: Space, small: int, large: int, description: str
) -> Sweep:
    """Check each setting at a small size, where that is quick, and time it at a large one."""
    fn, reference = problem(small)
    checked = sweep(fn, space, reference, seconds=0, progress=False)
    timed = sweep(problem(large)[0], space, seconds=0.03, description=description, progress=False)
    pairs = zip(checked.rows, timed.rows, strict=True)
    return replace(timed, rows=[row if check.status == "ok" else check for check, row in pairs])


def kernel_sweep(
    fn: Callable[..., Any], space: Space, reference: Any, size: str, **tolerance: Any
) -> Sweep:
    """A sweep that times the launches alone. Where they are short, the host's time hides them."""
    words = f"{size}, kernels only"
    result = sweep(fn, space, reference, seconds=0, description=words, progress=False, **tolerance)
    for at, row in enumerate(result.rows):
        if row.timing:
            runs = [time_launches(partial(fn, **row.config)) for _ in range(_KERNEL_SAMPLES)]
            low, median, high = np.percentile([run.seconds for run in runs], [25, 50, 75]).tolist()
            timing = replace(row.timing, median=median, low=low, high=high, kernel_time=median)
            timing = replace(
                timing, clock=runs[0].clock, samples=len(runs), calls=1, compile_time=0
            )
            result.rows[at] = replace(row, timing=timing)
    return result


def matmul_sweep(
    quick: bool, largest: int, h100_seconds: float, space: dict[str, list], **fixed: Any
) -> Sweep:
    """A square product over `space`. `fixed` are further arguments of `matmul`."""
    side = benchmark_size(quick, 32, largest, h100_seconds, power=3)
    left, right = host_noise(2, side, side) - np.float32(0.5)
    a, b = tensor(left), tensor(right)
    return lesson_sweep(
        lambda **config: functions.matmul(a, b, **config, **fixed)[-CHECKED_ROWS:],
        space,
        left[-CHECKED_ROWS:] @ (right.T if fixed.get("transpose_b") else right),
        flops=2 * side**3,
        description=f"{side}×{side}×{side}",
    )


def add_norm_in_parts(x: Tensor, residual: Tensor, weight: Tensor) -> tuple[Tensor, Tensor]:
    """`add_rms_norm` from elementwise ops and a mean, with nothing fused."""
    total = x + residual
    rms = functions.sqrt((total * total).mean(-1, keepdims=True) + _EPS)
    return total / rms * weight, total
