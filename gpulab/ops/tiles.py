"""Choosing a matmul's tile, and how many workgroups share its sum, by a rough estimate of the time.

A large tile does the most arithmetic for each load. But it wastes work where it hangs over the
edge of a thin result, and a few large tiles leave most of a GPU idle. Cutting the sum over k into
slices makes more workgroups, at the price of a second launch that adds up their results.
"""

import math
from functools import lru_cache
from operator import itemgetter
from typing import NamedTuple

from gpulab.ops.ladder import Problem, Rung
from gpulab.rounding import ceil_div, round_up
from gpulab.runtime.device import Device


class Tiling(NamedTuple):
    """A rung whose workgroups each take `length` terms of the sum, which makes `slices` slices."""

    rung: Rung
    length: int
    slices: int


class Machine(NamedTuple):
    """What the estimate assumes, since WebGPU tells none of it. Times are in microseconds."""

    cores: int
    wait: float  # The least that a step takes, as its loads must arrive.
    host: float  # To issue a product in slices, which takes two launches.
    partial: float  # To store one value of one slice, and load it again.
    # For each tile: a busy core's multiply-adds a microsecond, and the workgroups that it holds.
    tiles: dict[Rung, tuple[float, int]]


def _tile(rows: int, columns: int, thread_tile: tuple[int, int], depth: int) -> Rung:
    return Rung("pipelined", rows, columns, thread_tile, depth, padding=1)


GPU = Machine(  # Fitted to an H100.
    cores=132,
    wait=0.9,
    host=60,
    partial=1.6e-6,
    tiles={
        _tile(128, 128, (16, 8), 8): (175e3, 2),
        _tile(64, 128, (8, 8), 8): (167e3, 3),
        _tile(128, 64, (8, 8), 8): (166e3, 3),
        _tile(64, 64, (8, 8), 8): (140e3, 6),
        _tile(32, 128, (8, 8), 8): (130e3, 4),
        _tile(32, 32, (4, 4), 16): (92e3, 8),
        _tile(16, 64, (4, 4), 16): (80e3, 8),
        _tile(64, 16, (4, 4), 16): (80e3, 8),
    },
)
SOFTWARE = Machine(
    cores=4,
    wait=0,
    host=1000,
    partial=0.01,
    tiles={_tile(64, 64, (8, 8), 4): (2e3, 1), _tile(32, 32, (4, 4), 4): (1.2e3, 1)},
)
_IDLE_STEPS = 3  # A workgroup's first fetch and its stores take about as long as this many steps.
_SHORTEST_SLICE = 64
_SLICES = sorted({round(1.2**power) for power in range(39)})
_LIMITS = itemgetter(
    "max-compute-workgroups-per-dimension",
    "max-storage-buffer-binding-size",
    "max-compute-workgroup-storage-size",
)


def choose(device: Device, problem: Problem) -> Tiling:
    """The tiling that fits the device and should take the least time."""
    return _fastest(problem, device.is_software, *_LIMITS(device.limits))


@lru_cache(maxsize=4096)
def _fastest(problem: Problem, is_software: bool, grid: int, binding: int, memory: int) -> Tiling:
    machine = SOFTWARE if is_software else GPU
    batch, m, n, k = problem[:4]
    most = max(1, min(k // _SHORTEST_SLICE, grid // batch, binding // (8 * batch * m * n)))
    rungs = [rung for rung in machine.tiles if _workgroup_bytes(rung) <= memory]
    tilings = [sliced(rung, k, count) for rung in rungs for count in _SLICES if count <= most]
    return min(tilings, key=lambda tiling: microseconds(machine, problem, tiling))


def sliced(rung: Rung, k: int, count: int) -> Tiling:
    """At most `count` slices, each a whole number of steps."""
    length = round_up(ceil_div(k, count), rung.depth)
    return Tiling(rung, length, ceil_div(k, length))


def microseconds(machine: Machine, problem: Problem, tiling: Tiling) -> float:
    """The time of the busiest core, and then of adding up the slices."""
    rung, length, slices = tiling
    speed, held = machine.tiles[rung]
    arithmetic = rung.rows * rung.columns * rung.depth / speed
    waves, rest = divmod(ceil_div(rung.tiles(problem) * slices, machine.cores), held)
    step = waves * max(held * arithmetic, machine.wait)
    step += max(rest * arithmetic, machine.wait) if rest else 0
    time = (length / rung.depth + _IDLE_STEPS) * step
    if slices == 1:
        return time
    time += slices * problem.batch * problem.m * problem.n * machine.partial
    return math.hypot(time, machine.host)  # About the longer of the two, as they overlap.


def _workgroup_bytes(rung: Rung) -> int:
    """Two buffers, each with a tile of A and one of B whose lines are padded by a vec4."""
    return 2 * rung.depth * (rung.rows + 4 + rung.columns + 4) * 4
