"""How the threads of a workgroup cooperate, read from the trace of a launch.

Counts alone cannot tell a tile that is shared from one that is only there for show.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gpulab.checker.record import LaunchRecord


class Accesses(NamedTuple):
    """All that touched one variable, in order, with an entry for each thread and scalar."""

    group: np.ndarray
    thread: np.ndarray
    phase: np.ndarray
    element: np.ndarray
    is_store: np.ndarray

    def pick(self, which: np.ndarray) -> "Accesses":
        return Accesses(*(column[which] for column in self))


def tile_reads(launch: LaunchRecord) -> int:
    """The scalars that threads read from workgroup memory, and that others had put there."""
    return sum(len(loads.group) for loads, _ in map(_handed_over, _accesses(launch, "workgroup")))


def useful_barriers(launch: LaunchRecord) -> int:
    """How many times a barrier follows a store that another thread goes on to read."""
    stores = [stores for _, stores in map(_handed_over, _accesses(launch, "workgroup"))]
    return _distinct_across([(each.group, each.phase) for each in stores])


def refetched(launch: LaunchRecord) -> float:
    """The share of the loads of input that fetch what their workgroup has fetched before."""
    loads = _loads(launch, "storage")
    distinct = sum(len(np.unique(_keys(each.group, each.element))) for each in loads)
    total = sum(len(each.group) for each in loads)
    return 1 - distinct / total if total else 0.0


def fan_in(launch: LaunchRecord) -> float:
    """The most threads whose values meet in one place, as a share of those that load any input.

    The place is a thread that reads them from one variable, or a cell that they update atomically.
    In a tree of 64 threads, thread 0 hears from 6. If it adds up alone, it hears from 63.
    """
    most = 0
    for accesses in _accesses(launch, "workgroup"):
        loads, stores = _handed_over(accesses)
        most = max(most, _most_distinct(_keys(loads.group, loads.thread), stores.thread))
        # Only atomics let several threads store to one cell between two barriers.
        stores = accesses.pick(accesses.is_store)
        cells = _keys(stores.group, stores.phase, stores.element)
        most = max(most, _most_distinct(cells, stores.thread))
    inputs = _loads(launch, "storage")
    loaders = max((_most_distinct(each.group, each.thread) for each in inputs), default=0)
    return min(most / max(loaders, 1), 1.0)


def busiest_reader(launch: LaunchRecord, space: str) -> float:
    """The loads from `space` by each workgroup's busiest thread, over all the loads of input."""
    grid = launch.grid
    counts = np.zeros((grid.groups, grid.group_size), int)
    for loads in _loads(launch, space):
        np.add.at(counts, (loads.group, loads.thread), 1)
    inputs = sum(len(each.group) for each in _loads(launch, "storage"))
    return min(int(counts.max(axis=1).sum()) / max(inputs, 1), 1.0)


def _loads(launch: LaunchRecord, space: str) -> list[Accesses]:
    """In storage, those of inputs only: an atomic update of a result is a load too."""
    if space == "storage":
        return [each for each in _accesses(launch, space) if not each.is_store.any()]
    return [each.pick(~each.is_store) for each in _accesses(launch, space)]


def _accesses(launch: LaunchRecord, space: str) -> Iterator[Accesses]:
    for name, variable in launch.variables.items():
        if variable.space == space:
            parts = [
                (a.group, a.local, a.phase, a.element + scalar, np.full(len(a.group), a.is_store))
                for a in launch.accesses
                if a.variable == name
                for scalar in range(a.width)
            ]
            yield Accesses(*map(np.concatenate, zip(*parts, strict=True)))


def _handed_over(accesses: Accesses) -> tuple[Accesses, Accesses]:
    """Each load of a value that another thread stored, and beside it, that store."""
    cells = _keys(accesses.group, accesses.element)
    order = np.argsort(cells, kind="stable")
    is_store = accesses.is_store[order]
    last_store = order[np.maximum.accumulate(np.arange(len(order)) * is_store)]
    is_written = accesses.is_store[last_store] & (cells[last_store] == cells[order])
    is_handed = is_written & (accesses.thread[last_store] != accesses.thread[order])
    return accesses.pick(order[is_handed]), accesses.pick(last_store[is_handed])


def _keys(*columns: np.ndarray) -> np.ndarray:
    """One number for each row, which only equal rows share."""
    return np.ravel_multi_index(columns, [int(column.max(initial=0)) + 1 for column in columns])


def _distinct_across(tables: list[tuple[np.ndarray, ...]]) -> int:
    """How many different rows the tables have between them."""
    return len(np.unique(_keys(*map(np.concatenate, zip(*tables, strict=True))))) if tables else 0


def _most_distinct(places: np.ndarray, threads: np.ndarray) -> int:
    """The most different threads that any one place is paired with."""
    firsts = np.unique(_keys(places, threads), return_index=True)[1]
    return int(np.unique(places[firsts], return_counts=True)[1].max(initial=0))
