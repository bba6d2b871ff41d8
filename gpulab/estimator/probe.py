"""Watching a sample's accesses to memory: the passes that each takes, and the waits for them."""

import functools
from collections.abc import Callable

import numpy as np

from gpulab.checker.batch import WARP, Batch, Lanes
from gpulab.checker.findings import Finding
from gpulab.checker.journal import Journal
from gpulab.checker.memory import Memory, Reference
from gpulab.checker.monitor import Monitor
from gpulab.checker.traffic import BANK_BYTES, BANKS, EMPTY, SECTOR_BYTES, distinct
from gpulab.checker.values import Value
from gpulab.estimator.caches import LINE_BYTES, Touch
from gpulab.estimator.contention import Update
from gpulab.estimator.paths import Paths
from gpulab.wgsl.layout import Numeric

_LINES_PER_PASS = 4  # The L1 cache looks up this many lines at once.
_SECTORS_PER_STORE = 2  # One store to the L2 cache carries this many sectors of one line.
_PASSES_PER_ATOMIC = 2  # In workgroup memory, one to read and one to write.
_MOST_BREAKS = 16  # Rows of four lanes change their step 14 times across a warp.
_LOADS, _STORES = ("read", "load", "peek"), ("write", "store")


class Probe(Monitor):
    """Takes the place of the checker's monitor. It looks for no faults, and only counts.

    `touches` and `updates` are kept for the models of the caches and of contention.
    """

    def __init__(self, batch: Batch, journal: Journal, paths: Paths) -> None:
        super().__init__(batch, journal, paths)
        self.paths = paths
        self.touches: list[Touch] = []
        self.updates: list[Update] = []
        # A warp asks for many loads and waits once. These are the spaces that it is waiting for.
        self._awaited: set[str] = set()
        self._indices: Memory | None = None
        self._wait = 0
        # A loop over tiles repeats a few patterns many times.
        self._tile_passes = functools.lru_cache(maxsize=1024)(
            lambda pattern, nbytes: _bank_passes(
                np.frombuffer(pattern, np.int64).reshape(-1, WARP), nbytes
            )
        )

    def start_afresh(self) -> None:
        """Loads cannot be moved back past this point, so the next one starts a new wait."""
        self._awaited.clear()
        self._indices = None

    def access(self, place: Reference, kind: str, line: int) -> Lanes:
        memory, lanes = place.memory, self.batch.active
        self.journal.meter.spend(40 + self.batch.size // 128)
        if place.valid is not None:
            lanes = lanes.where(place.valid)
        if not (self.watching and lanes and memory.space in ("storage", "workgroup")):
            return lanes
        if kind != "read":
            self.recent_loads.forget(memory)
        elif self.recent_loads.repeats(place, lanes):
            self.paths.add(line, "instructions", -1)  # Its bounds check is merged too.
            return lanes
        self.paths.add(line, "instructions")
        offsets = self.batch.rows(lanes.pick(place.offset), lanes, WARP, EMPTY)
        if memory.space == "workgroup":
            self._in_workgroup(place, kind, offsets, line)
        elif kind in _LOADS + _STORES:
            self._in_storage(place, kind in _STORES, offsets, line)
        else:
            self._atomic_in_storage(memory, kind == "compare-exchange", offsets, line)
        return lanes

    def barrier(self, space: str, line: int) -> None:
        self.journal.meter.spend(10)
        self.paths.add(line, "barriers")
        self.paths.end_stretch()
        self.recent_loads.forget()
        self.start_afresh()

    def print(self, printed: dict[str, Value], line: int) -> None:
        """A GPU sees only a comment."""

    def _found(
        self, kind: str, variable: str, lines: list[int], count: int, first: Callable[[], Finding]
    ) -> None:
        """Faults are left to `check`."""

    def _in_workgroup(self, place: Reference, kind: str, offsets: np.ndarray, line: int) -> None:
        if kind in _LOADS + _STORES:
            passes, fewest = self._tile_passes(offsets.tobytes(), place.type.align)
            self.paths.add_each(line, "conflicts", passes - fewest)
        else:
            rows, turns = _turns(offsets)
            banks = np.where(turns >= 0, rows // BANK_BYTES % BANKS, EMPTY)
            passes = _longest_queue(banks, BANKS)
            if kind == "compare-exchange":  # One lane on each address wins, and the rest retry.
                passes = (
                    passes * (offsets != EMPTY).sum(axis=1) // distinct(offsets)[1].sum(1).clip(1)
                )
            passes *= _PASSES_PER_ATOMIC
            self.paths.add_each(line, "collisions", (passes - _PASSES_PER_ATOMIC).clip(0))
        self.paths.add_each(line, "shared_passes", passes)
        self.paths.add(line, "shared_accesses")
        if kind not in _STORES and "workgroup" not in self._awaited:
            self._awaited.add("workgroup")
            self.paths.add(line, "shared_waits")

    def _in_storage(self, place: Reference, is_store: bool, offsets: np.ndarray, line: int) -> None:
        assert isinstance(place.type, Numeric)
        rows, is_new = distinct(offsets)
        sectors = rows // SECTOR_BYTES
        new_sector = _firsts(sectors)
        count, lines = new_sector.sum(axis=1), _firsts(rows // LINE_BYTES).sum(axis=1)
        passes, _ = _bank_passes(offsets, place.type.align)
        self.paths.add_each(line, "l1_passes", np.maximum(passes, lines / _LINES_PER_PASS))
        self.paths.add(line, "accesses")
        self.paths.add_each(line, "scattered", _is_scattered(offsets))
        way = "stored" if is_store else "loaded"
        self.paths.add_each(line, f"{way}_sectors", count)
        self.paths.add_each(line, f"{way}_bytes", is_new.sum(axis=1) * place.type.size)
        if is_store:
            self.paths.add_each(line, "l2_stores", np.maximum(lines, count / _SECTORS_PER_STORE))
        else:
            self._wait_for(place, line)
        self._touch(place.memory, is_store, sectors, new_sector, line, int(lines.sum()))

    def _wait_for(self, place: Reference, line: int) -> None:
        """Integers that were just loaded are taken to be indices for a load from elsewhere."""
        assert isinstance(place.type, Numeric)
        if "storage" not in self._awaited or self._indices not in (None, place.memory):
            self._awaited.add("storage")
            self._wait += 1
            self.paths.add(line, "waits")
        self._indices = place.memory if place.type.dtype.kind in "iu" else None

    def _atomic_in_storage(
        self, memory: Memory, retries: bool, offsets: np.ndarray, line: int
    ) -> None:
        """The L2 cache updates one sector in a pass, and each address in it only once."""
        rows, turns = _turns(offsets)
        passes, is_new = distinct(np.where(turns >= 0, rows // SECTOR_BYTES * WARP + turns, EMPTY))
        self.paths.add_each(line, "atomic_passes", is_new.sum(axis=1))
        sectors = passes // WARP
        self._touch(memory, True, sectors, _firsts(sectors), line, 0)
        places, chosen = (rows, rows != EMPTY) if retries else (sectors * SECTOR_BYTES, is_new)
        origin, weight = self.journal.origin(line), self.paths.weight
        self.updates.append(
            Update(memory, origin, retries, weight, self._groups(chosen), places[chosen])
        )

    def _touch(
        self,
        memory: Memory,
        is_store: bool,
        sectors: np.ndarray,
        chosen: np.ndarray,
        line: int,
        lines: int,
    ) -> None:
        origin, weight = self.journal.origin(line), self.paths.weight
        place = self._groups(chosen), sectors[chosen], lines / self.batch.groups
        self.touches.append(Touch(memory, is_store, origin, weight, self._wait, *place))

    def _groups(self, chosen: np.ndarray) -> np.ndarray:
        """The workgroup of each place that is true in `chosen`, which has a row for each warp."""
        return np.flatnonzero(chosen) // (chosen.size // self.batch.groups)


def _firsts(rows: np.ndarray) -> np.ndarray:
    """A mask of the first appearance of each value in rows that are in order."""
    return np.diff(rows, axis=1, prepend=EMPTY) != 0


def _is_scattered(offsets: np.ndarray) -> np.ndarray:
    """For each warp, whether its lanes' addresses follow no stride, as when data chooses them."""
    steps = np.diff(offsets, axis=1)
    return np.count_nonzero(np.diff(steps, axis=1), axis=1) > _MOST_BREAKS


def _turns(offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each warp's addresses in order, and how many of its lanes update each one earlier.

    The turn is negative for a lane that sends no update. A warp whose lanes all have one address
    combines their values first, and sends only one.
    """
    rows, is_new = distinct(offsets)
    places = np.arange(WARP)
    turns = places - np.maximum.accumulate(np.where(is_new, places, 0), axis=1)
    is_combined = (is_new.sum(axis=1, keepdims=True) == 1) & ~is_new
    return rows, np.where((rows == EMPTY) | is_combined, EMPTY, turns)


def _bank_passes(offsets: np.ndarray, nbytes: int) -> tuple[np.ndarray, np.ndarray]:
    """The passes through the banks that each warp takes, and the fewest that would carry as much.

    A wide access is served to fewer lanes at a time. That is the same as having fewer, wider banks.
    """
    width = max(nbytes, BANK_BYTES)
    banks = BANKS * BANK_BYTES // width
    words, is_new = distinct((offsets // width).reshape(-1, banks))
    queues = _longest_queue(np.where(is_new, words % banks, EMPTY), banks).reshape(len(offsets), -1)
    conflicts = (queues - 1).clip(0).sum(axis=1)
    fewest = np.count_nonzero(queues, axis=1)
    if width > BANK_BYTES:  # Lanes that share their values let two parts of a warp go in one pass.
        needed = np.ceil(distinct(offsets)[1].sum(axis=1) / banks)
        fewest = np.maximum(needed, np.ceil(fewest / 2))
    return fewest + conflicts, fewest


def _longest_queue(banks: np.ndarray, count: int) -> np.ndarray:
    """For each row, the most of its places that want one of the `count` banks."""
    queues = (banks + count * np.arange(len(banks))[:, None])[banks != EMPTY]
    return np.bincount(queues, minlength=count * len(banks)).reshape(-1, count).max(axis=1)
