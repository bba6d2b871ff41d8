"""Counts of memory traffic, and the model of sectors and banks behind them."""

from __future__ import annotations

import functools
from dataclasses import dataclass

import numpy as np

from gpulab.checker.batch import WARP, Batch, Lanes

SECTOR_BYTES = 32
SECTOR_FLOATS = SECTOR_BYTES // 4
BANKS = 32
BANK_BYTES = 4
EMPTY = -1  # The place of a lane that takes no part. Shifting right leaves it as it is.


@dataclass
class Counts:
    """What some code did to memory. Counts add with `+`.

    Loads and stores count scalars, in storage (`global_`) and workgroup (`shared_`) memory. An
    atomic update is a load and a store. `global_sectors` adds up the 32-byte sectors that each warp
    touches with each load or store, and `bank_conflicts` its extra passes through the 32 banks.
    `barriers` counts one each time a workgroup passes one.
    """

    global_loads: int = 0
    global_stores: int = 0
    global_sectors: int = 0
    shared_loads: int = 0
    shared_stores: int = 0
    bank_conflicts: int = 0
    barriers: int = 0

    def __add__(self, other: Counts) -> Counts:
        return Counts(**{name: count + vars(other)[name] for name, count in vars(self).items()})


def add_access(counts: Counts, in_storage: bool, is_store: bool, scalars: int, passes: int) -> None:
    """Count a load or a store. `passes` are its sectors, or else its bank conflicts."""
    loads, stores = (0, scalars) if is_store else (scalars, 0)
    if in_storage:
        counts.global_loads += loads
        counts.global_stores += stores
        counts.global_sectors += passes
    else:
        counts.shared_loads += loads
        counts.shared_stores += stores
        counts.bank_conflicts += passes


def sectors(batch: Batch, lanes: Lanes, offsets: np.ndarray) -> int:
    """The sectors that the warps touch between them. An aligned access never straddles two."""
    _, is_new = distinct(batch.rows(offsets // SECTOR_BYTES, lanes, WARP, EMPTY))
    return int(np.count_nonzero(is_new))


def bank_conflicts(batch: Batch, lanes: Lanes, offsets: np.ndarray, nbytes: int) -> int:
    """The extra passes that the warps need for an access of `nbytes` by each lane.

    A wide access is served to fewer lanes at a time. That is the same as having fewer, wider banks.
    """
    width = max(nbytes, BANK_BYTES)
    banks = BANKS * BANK_BYTES // width
    rows = batch.rows(offsets // width, lanes, WARP, EMPTY).reshape(batch.groups, -1, banks)
    # Workgroups usually use their tiles alike, and then one speaks for all.
    alike = (rows == rows[0]).all()
    pattern = (rows[0] if alike else rows).astype(np.int32).tobytes()
    return _extra_passes(pattern, banks) * (batch.groups if alike else 1)


@functools.lru_cache(maxsize=256)  # A loop over tiles repeats a few patterns many times.
def _extra_passes(pattern: bytes, banks: int) -> int:
    words, is_new = distinct(np.frombuffer(pattern, np.int32).reshape(-1, banks))
    queues = words % banks + banks * np.arange(len(words))[:, None]
    waiting = np.bincount(queues[is_new], minlength=words.size).reshape(words.shape)
    passes = waiting.max(axis=1)
    return int(passes.sum() - np.count_nonzero(passes))


def distinct(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row in order, and a mask of the first appearance of each of its values."""
    rows = np.sort(rows.astype(np.int32), axis=1)
    first = rows != EMPTY
    first[:, 1:] &= rows[:, 1:] != rows[:, :-1]
    return rows, first
