"""Atomic updates of storage that must take turns, because they fall on the same place."""

import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from gpulab.checker.memory import Memory
from gpulab.estimator.card import Card
from gpulab.estimator.model import Use, occupancy
from gpulab.wgsl.template import Origin

_REGION_BYTES = 512  # One part of the L2 cache makes all the updates within this many bytes.
_RETRIES_PER_PASS = 4


class Update(NamedTuple):
    """One atomic by the sample, with the workgroup and the offset of each of its passes.

    `retries` marks a compare-exchange, and then there is an entry for each lane.
    """

    memory: Memory
    origin: Origin
    retries: bool
    weight: int
    groups: np.ndarray
    offsets: np.ndarray


def add_contention(use: Use, updates: list[Update], stands_for: np.ndarray, card: Card) -> None:
    """Charge the lines for the passes at the busiest place of the busiest buffer."""
    by_buffer: dict[tuple[Memory, bool], list[Update]] = defaultdict(list)
    for update in updates:
        by_buffer[update.memory, update.retries].append(update)
    costs = [(_passes(use, each, stands_for, card), each) for each in by_buffer.values()]
    passes, busiest = max(costs, key=lambda cost: cost[0], default=(0, []))
    total = sum(update.weight * len(update.groups) for update in busiest)
    for update in busiest:
        counts, share = use.lines[update.origin].total, update.weight * len(update.groups) / total
        counts["contended_passes"] += passes * share
        counts["retries"] += passes * share * update.retries


def _passes(use: Use, updates: list[Update], stands_for: np.ndarray, card: Card) -> float:
    retries = updates[0].retries
    places = np.concatenate([u.offsets for u in updates]) // (1 if retries else _REGION_BYTES)
    _, places = np.unique(places, return_inverse=True)
    visits = np.zeros((places.max() + 1, len(stands_for)))
    weights = np.repeat([u.weight for u in updates], [len(u.groups) for u in updates])
    np.add.at(visits, (places, np.concatenate([u.groups for u in updates])), weights)
    # A place that only one pair of the sample visits is taken to be their own.
    is_shared = np.count_nonzero(visits, axis=1) > 2
    most = float(np.where(is_shared, visits @ stands_for, visits.sum(axis=1)).max())
    if not retries:
        return most
    # Each success makes every other attempt fail. The next comes after a trip to the cache and
    # back, or after the queue of failures if that is longer.
    resident = occupancy(use, card).workgroups / use.workgroups
    repeats = sum(update.weight for update in updates)
    rivals = max(most / repeats * resident, 1)
    trip = 2 * card.latencies["l2_waits"] * card.rates["contended_passes"]
    return most * max(trip * min(math.log2(rivals), 1), rivals / _RETRIES_PER_PASS, 1)
