"""Choosing some workgroups of a launch, and simulating them to find what the whole launch uses."""

import numpy as np

from gpulab.checker.batch import Batch, Grid
from gpulab.checker.budget import Budget
from gpulab.checker.buffers import Buffers, PartlyWritten
from gpulab.checker.journal import Journal, Options
from gpulab.checker.launches import new_record, simulating
from gpulab.checker.program import load
from gpulab.errors import LimitError
from gpulab.estimator.caches import Sample, add_traffic
from gpulab.estimator.card import Card
from gpulab.estimator.contention import add_contention
from gpulab.estimator.model import Use
from gpulab.estimator.paths import Paths
from gpulab.estimator.probe import Probe
from gpulab.estimator.skipping import SkippingSimulator
from gpulab.runtime.commands import Dispatch

_THREADS, _FEWEST_GROUPS, _MOST_GROUPS = 2048, 6, 64
# Workgroups that differ by more than this need a larger sample, unless that would be slow.
_UNEVEN, _LARGER, _QUICK_STEPS = 1.2, 8, 100_000
_PAIR_GAP = 64
MOST_STEPS, _LOOP_STEPS = 5_000_000, 3_000_000


class TooLong(LimitError):
    """A simulation passed its limit of steps."""


def measure(
    launch: Dispatch, contents: dict[str, np.ndarray], card: Card, most_steps: int = MOST_STEPS
) -> Use:
    """What `launch` uses. `contents` are the values of the buffers that steer it."""
    budget = Budget(steps=most_steps, loop_steps=_LOOP_STEPS)
    size = int(np.prod(launch.program.interface.workgroup_size))
    count = int(np.clip(_THREADS // size, _FEWEST_GROUPS, _MOST_GROUPS))
    use, steps = _simulate(launch, contents, count, card, budget)
    if use.unevenness > _UNEVEN and count < use.workgroups and steps < _QUICK_STEPS:
        use, _ = _simulate(launch, contents, count * _LARGER, card, budget)
    return use


def choose(grid: Grid, count: int) -> Sample:
    """The first and the last workgroup, which often differ from the rest, and pairs between them.

    A pair is one row of the grid apart, or a little way along it. That shows how fast the
    workgroups move through each buffer. The same launch always gets the same sample.
    """
    total, width = grid.groups, grid.workgroups[0]
    if total <= 2 * count:
        return Sample(np.arange(total), np.ones(total))
    pairs = (count - 2) // 2
    edges = np.linspace(1, total - 1, pairs + 1).astype(np.int64)
    room = int(np.diff(edges).min())
    gap = width if _PAIR_GAP // 8 <= width <= room // 4 else min(_PAIR_GAP, room // 4) or 1
    firsts = np.random.default_rng(0).integers(edges[:-1], edges[1:] - gap)
    numbers = np.sort(np.concatenate([[0, total - 1], firsts, firsts + gap]))
    return Sample(numbers, np.concatenate([[1], np.diff(edges).repeat(2) / 2, [1]]))


def _simulate(
    launch: Dispatch, contents: dict[str, np.ndarray], count: int, card: Card, budget: Budget
) -> tuple[Use, int]:
    journal = Journal(new_record(launch), Options(budget=budget), {})
    grid, interface = journal.record.grid, launch.program.interface
    sample = choose(grid, count)
    batch = Batch(grid, sample.numbers, 0, len(sample.numbers), journal.options.subgroup_size)
    use = Use(grid.groups, grid.group_size, interface.workgroup_bytes)
    # Zeros take no memory until they are touched.
    values = [
        contents[name].copy() if name in contents else np.zeros(array.size, array.dtype)
        for name, array in launch.arrays.items()
    ]
    with simulating(launch, "The estimate"):
        program = load(launch.source.text, interface.entry_point)
        paths = Paths(batch, journal, program.prices, sample.stands_for, use, card)
        probe = Probe(batch, journal, paths)
        try:
            SkippingSimulator(program, Buffers(launch, PartlyWritten(), values), probe).run()
        except LimitError:
            raise TooLong(
                f"estimate: one workgroup of {launch.name} takes more than the limit of "
                f"{budget.steps:,} steps to simulate. Estimate a smaller input."
            ) from None
    paths.finish()
    add_traffic(use, probe.touches, sample, card)
    add_contention(use, probe.updates, sample.stands_for, card)
    return use, journal.meter.steps
