"""Where a sample's sectors come from: a core's L1 cache, the card's L2 cache, or main memory.

A sector is still in a cache if less than the cache holds has been fetched since its last use.
"""

import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from gpulab.checker.memory import Memory
from gpulab.checker.traffic import SECTOR_BYTES
from gpulab.estimator.card import Card
from gpulab.estimator.model import Use, no_counts, occupancy
from gpulab.wgsl.template import Origin

LINE_BYTES = 128
_BURST_SECTORS = 2  # Main memory is read and written this many sectors at a time.
_LATELY = 32  # A sector that was used within this many accesses takes no more room in a cache.


class Touch(NamedTuple):
    """One access to storage by the sample, with the workgroup and number of each warp's sectors.

    Loads with the same `wait` are waited for together. A workgroup touches `lines` cache lines.
    """

    memory: Memory
    is_store: bool
    origin: Origin
    weight: int
    wait: int
    groups: np.ndarray
    sectors: np.ndarray
    lines: float


class Sample(NamedTuple):
    """The `numbers` of some workgroups, and how many of the launch's each `stands_for`."""

    numbers: np.ndarray
    stands_for: np.ndarray


class _Stream:
    """All the loads from one buffer, or all the stores, in order of workgroup, sector and time."""

    def __init__(self, times: list[int], touches: list[Touch], sample: Sample) -> None:
        mine = [touches[time] for time in times]
        self.is_store, self.memory = mine[0].is_store, mine[0].memory
        sizes = [len(touch.groups) for touch in mine]
        groups = np.concatenate([touch.groups for touch in mine])
        sectors = np.concatenate([touch.sectors for touch in mine]).astype(np.int64)
        order = np.argsort(key := groups << 32 | sectors, kind="stable")
        self.group, self.sector, key = groups[order], sectors[order], key[order]
        self.time = np.repeat(times, sizes)[order]
        self.weight = np.repeat([touch.weight for touch in mine], sizes)[order]
        self.weight = self.weight * sample.stands_for[self.group]
        self.is_first = np.diff(key, prepend=-1) != 0
        self.opens_burst = np.diff(key // _BURST_SECTORS, prepend=-1) != 0
        self.last_time = np.where(self.is_first, self.time, np.roll(self.time, 1))
        self.extent = float(np.ptp(self.sector) + 1) * SECTOR_BYTES
        self.demand = self.weight[self.opens_burst].sum() * _BURST_SECTORS * SECTOR_BYTES
        # Workgroups that touch more between them than there is must be sharing it.
        self.footprint = min(self.extent, self.demand)


def add_traffic(use: Use, touches: list[Touch], sample: Sample, card: Card) -> None:
    """Charge the lines for what misses each cache, and say how long their waits are."""
    if not touches:
        return
    times: dict[tuple[Memory, bool], list[int]] = defaultdict(list)
    for time, touch in enumerate(touches):
        times[touch.memory, touch.is_store].append(time)
    streams = [_Stream(each, touches, sample) for each in times.values()]
    footprints = {s.memory: s.footprint for s in sorted(streams, key=lambda s: s.footprint)}
    # A launch is taken to run again and again, as in a benchmark, so what fits stays in the cache.
    use.footprint = sum(footprints.values())
    fits = use.footprint <= card.sizes["l2_bytes"]
    resident = occupancy(use, card).workgroups
    per_core = math.ceil(resident / card.sizes["cores"])
    fetched = _fetched_so_far(streams, touches) / use.workgroups
    own = sum(stream.demand for stream in streams) / use.workgroups
    lines = np.array([touch.lines for touch in touches])

    # For each access and workgroup, the chances of a wait for the L2 cache or beyond, and beyond.
    chances = np.zeros((2, len(touches), len(sample.numbers)))
    for s in streams:
        is_again = s.time != s.last_time
        distance = np.minimum(fetched[s.time] - fetched[s.last_time], own)
        crowded = np.maximum(distance, lines[s.time] * LINE_BYTES) * per_core
        misses = s.is_first | (is_again & (crowded > card.sizes["l1_bytes"]))
        evicted = is_again & (distance * resident > card.sizes["l2_bytes"])
        first_bytes = 0 if fits else _first_fetches(s, sample, resident, card)
        # What a workgroup fetches again is shared with others as much as it was the first time.
        from_memory = s.weight * (s.opens_burst * _BURST_SECTORS + evicted) * SECTOR_BYTES
        from_memory *= first_bytes / s.demand
        _charge(use, touches, "memory_bytes", s.time, from_memory)
        if s.is_store:
            continue
        missed = s.weight[misses].sum() * SECTOR_BYTES
        # A small table stays in each core's cache from one workgroup to the next.
        is_small = s.extent <= card.sizes["l1_bytes"] / 2
        share = min(card.sizes["cores"] * s.extent / missed, 1) if is_small else 1
        _charge(use, touches, "l2_loads", s.time, s.weight * misses * share)
        beyond = min(from_memory.sum() / missed, share)
        chances[:, s.time[misses], s.group[misses]] = [[share], [beyond]]
    _share_out_waits(use, touches, chances, sample)


def _fetched_so_far(streams: list[_Stream], touches: list[Touch]) -> np.ndarray:
    """By each access, the bytes that the launch's workgroups have fetched and not used lately."""
    weights = np.array([touch.weight for touch in touches])
    clock = np.cumsum(weights)
    fresh = np.zeros(len(touches))
    for s in streams:
        since = (clock[s.time] - clock[s.last_time]) / weights[s.time]
        is_fresh = s.is_first | (since > _LATELY)
        fresh += np.bincount(s.time, s.weight * is_fresh, len(touches))
    return np.cumsum(fresh) * SECTOR_BYTES


def _first_fetches(stream: _Stream, sample: Sample, resident: int, card: Card) -> float:
    """The bytes that main memory moves for the workgroups' first use of each sector.

    That is at least the footprint, and at most the demand, if no workgroup gains from another.
    """
    workgroups, cache = sample.stands_for.sum(), card.sizes["l2_bytes"]
    if stream.footprint <= cache / 2:
        return stream.footprint
    groups, starts = np.unique(stream.group, return_index=True)
    lowest = stream.sector[starts] * SECTOR_BYTES
    highest = np.maximum.reduceat(stream.sector, starts) * SECTOR_BYTES
    if np.median(highest - lowest) <= cache and len(groups) > 1:
        # Each workgroup works in a window that moves along. Only what comes into it is new.
        apart = np.diff(sample.numbers[groups])
        nearest = apart <= np.median(apart)
        moved = np.median((abs(np.diff(lowest)) / apart)[nearest]) * workgroups
    else:
        # Workgroups range over all of it, and those that run together fetch it at most once.
        asked = min(stream.demand, stream.extent * math.ceil(workgroups / resident))
        moved = asked * max(1 - cache / stream.extent, 0)
    return float(np.clip(moved, stream.footprint, stream.demand))


def _charge(
    use: Use, touches: list[Touch], kind: str, times: np.ndarray, amounts: np.ndarray
) -> None:
    sums = np.bincount(times, amounts)
    for time in np.flatnonzero(sums):
        use.lines[touches[time].origin].total[kind] += sums[time]


def _share_out_waits(use: Use, touches: list[Touch], chances: np.ndarray, sample: Sample) -> None:
    """A wait lasts as long as the slowest of its loads."""
    waits: dict[int, list[int]] = defaultdict(list)
    for time, touch in enumerate(touches):
        if not touch.is_store:
            waits[touch.wait].append(time)
    by_line: dict[Origin, dict[str, float]] = defaultdict(no_counts)
    for times in waits.values():
        first = touches[times[0]]
        groups = np.unique(first.groups)
        weights = first.weight * sample.stands_for[groups]
        missed, beyond = chances[:, times].max(axis=1)[:, groups] @ weights
        ends = by_line[first.origin]
        ends["l1_waits"] += weights.sum() - missed
        ends["l2_waits"] += missed - beyond
        ends["memory_waits"] += beyond
    for origin, ends in by_line.items():
        path = use.lines[origin].path
        for kind, count in ends.items():
            path[kind] += path["waits"] * count / sum(ends.values())
