"""Choosing some workgroups of a launch, and simulating them to find what the whole launch uses."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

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
from gpulab.rounding import ceil_div
from gpulab.runtime.commands import Dispatch

_THREADS, _FEWEST_GROUPS, _MOST_GROUPS = 2048, 6, 64
# Workgroups that differ by more than this need a larger sample, unless that would be slow.
_UNEVEN, _LARGER, _QUICK_STEPS = 1.2, 8, 100_000
_PAIR_GAP = 64
# A survey of all the workgroups takes so many threads at a time, and no more than so many in all.
_SURVEYED_AT_ONCE, _MOST_SURVEYED = 1 << 15, 1 << 23
MOST_STEPS, _LOOP_STEPS = 5_000_000, 3_000_000


class TooLong(LimitError):
    """A simulation passed its limit of steps."""


def measure(
    launch: Dispatch,
    contents: dict[str, np.ndarray],
    card: Card,
    most_steps: int = MOST_STEPS,
    surveys: bool = False,
) -> Use:
    """What `launch` uses. `contents` are the values of the buffers that steer it.

    With `surveys`, every workgroup is run first, so that the sample cannot miss the slow ones.
    """
    budget, grid = Budget(steps=most_steps, loop_steps=_LOOP_STEPS), new_record(launch).grid
    simulate = partial(_simulate, launch, contents, card, budget)
    count = int(np.clip(_THREADS // grid.group_size, _FEWEST_GROUPS, _MOST_GROUPS))
    if surveys and grid.groups > 2 * count:
        lengths = _survey(launch.name, grid, simulate)
        if lengths.max() > _UNEVEN * lengths.mean():
            return simulate(choose_by_length(lengths, count * _LARGER)).finished()
    run = simulate(choose(grid, count))
    is_quick = run.probe.journal.meter.steps < _QUICK_STEPS
    if run.use.unevenness > _UNEVEN and count < grid.groups and is_quick:
        run = simulate(choose(grid, count * _LARGER))
    return run.finished()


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


def choose_by_length(lengths: np.ndarray, count: int) -> Sample:
    """Workgroups that each stand for those whose paths are about as long, and the slowest.

    None stands for a large share of the workgroups, or of their work.
    """
    order = np.argsort(lengths, kind="stable")
    work, shares = np.cumsum(lengths[order]), np.linspace(0, 1, count // 2, endpoint=False)
    starts = [shares * len(order), np.searchsorted(work, shares * work[-1], "right")]
    edges = np.unique(np.concatenate([*starts, [len(order) - 1, len(order)]]).astype(np.int64))
    numbers = order[(edges[:-1] + edges[1:]) // 2]
    return Sample(np.sort(numbers), np.diff(edges)[np.argsort(numbers)].astype(float))


class _Run(NamedTuple):
    """A simulated sample."""

    use: Use
    probe: Probe
    sample: Sample
    card: Card

    def finished(self) -> Use:
        """The use, with what the caches and the atomics add to it."""
        add_traffic(self.use, self.probe.touches, self.sample, self.card)
        add_contention(self.use, self.probe.updates, self.sample.stands_for, self.card)
        return self.use


def _survey(name: str, grid: Grid, simulate: Callable[[Sample], _Run]) -> np.ndarray:
    """The length of every workgroup's longest path."""
    if (threads := grid.groups * grid.group_size) > _MOST_SURVEYED:
        raise TooLong(f"{name} has {threads:,} threads, and the most is {_MOST_SURVEYED:,}.")
    parts = np.array_split(np.arange(grid.groups), ceil_div(threads, _SURVEYED_AT_ONCE))
    samples = (Sample(part, np.ones(len(part))) for part in parts)
    return np.concatenate([simulate(sample).probe.paths.lengths for sample in samples])


def _simulate(
    launch: Dispatch, contents: dict[str, np.ndarray], card: Card, budget: Budget, sample: Sample
) -> _Run:
    journal = Journal(new_record(launch), Options(budget=budget), {})
    grid, interface = journal.record.grid, launch.program.interface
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
    return _Run(use, probe, sample, card)
