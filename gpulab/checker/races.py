"""Finding races by barriers alone, whatever values come out.

Two accesses to a cell race if different invocations make them, their kinds are rivals, and they
are in different workgroups or between the same two barriers of one workgroup.

Each access gets a stamp: (workgroup, barriers passed, thread, line), packed into one integer.
A cell keeps the greatest stamp it has seen for each kind of access. If that is greater than the
stamp of a new access, it comes from a higher workgroup, or from a higher thread since the last
barrier: a race. A second stamp, which numbers workgroups and threads backwards, finds the lower
ones. Older stamps never compare greater, so nothing needs clearing at a barrier.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gpulab.checker.batch import Batch, Lanes

# A stamp has 63 bits. These two fields leave 23 for the workgroup and the thread.
_LINE_BITS = 16
_EPOCH_BITS = 24
MAX_INVOCATIONS = 2**22

# The pairs of kinds that race. An "update" is an atomic such as atomicAdd, which many threads may
# apply in any order. A "peek" is an atomicLoad that can bear a stale value, and races with nothing.
_RACING = [
    ("write", "write"),
    ("write", "read"),
    *(("load", rival) for rival in ("store", "exchange", "compare-exchange", "update")),
    *(("store", rival) for rival in ("exchange", "compare-exchange", "update")),
    ("exchange", "update"),
]
_RIVALS = {
    kind: [b if a == kind else a for a, b in _RACING if kind in (a, b)]
    for kind in {kind for pair in _RACING for kind in pair}
}
# For each kind of access that a variable has seen, the two greatest stamps of each of its cells.
Shadow = dict[str, np.ndarray]


@dataclass
class Race:
    """`count` of the lanes in one access race with an earlier access. This describes the first."""

    count: int
    position: int  # Among the lanes that made the access.
    other_kind: str
    other_group: int
    other_local: int
    other_line: int


class RaceDetector:
    """Stamps the accesses that one batch makes to one address space."""

    def __init__(self, batch: Batch) -> None:
        self._schedule = batch.schedule
        self._last_group, self._last_local = len(batch.schedule) - 1, batch.grid.group_size - 1
        self._epoch_shift = _LINE_BITS + self._last_local.bit_length()
        self._group_shift = self._epoch_shift + _EPOCH_BITS
        group = batch.first + batch.group
        groups = np.array([group, self._last_group - group])
        threads = np.array([batch.local, self._last_local - batch.local])
        self._stamps = groups << self._group_shift | threads << _LINE_BITS

    def barrier(self, passed: np.ndarray) -> None:
        """Order what the lanes in the mask `passed` did so far before all that they do next."""
        self._stamps += passed.astype(np.int64) << self._epoch_shift

    def access(
        self, shadow: Shadow, size: int, kind: str, cells: np.ndarray, lanes: Lanes, line: int
    ) -> list[Race]:
        """Record that `lanes` touch `cells`, of a variable of `size` cells, and find the races."""
        if kind not in _RIVALS:
            return []
        stamps = lanes.pick(self._stamps)
        if kind not in shadow:
            shadow[kind] = np.zeros((2, size), np.int64)
        # Recording first lets the lanes of this one access race with each other.
        for greatest, new in zip(shadow[kind], stamps | line, strict=True):
            np.maximum.at(greatest, cells, new)
        own = stamps | (2**_LINE_BITS - 1)
        by_line: dict[int, Race] = {}
        for rival in _RIVALS[kind]:
            if rival in shadow:
                seen = shadow[rival].take(cells, axis=1)
                if (racing := seen > own).any():
                    for race in self._races(rival, seen, racing):
                        by_line.setdefault(race.other_line, race)
        return list(by_line.values())

    def _races(self, kind: str, seen: np.ndarray, racing: np.ndarray) -> Iterator[Race]:
        """One race for each line that the racing stamps in `seen` came from."""
        lines = seen % 2**_LINE_BITS
        for line in np.unique(lines[racing]).tolist():
            hits = racing & (lines == line)
            positions = np.flatnonzero(hits.any(axis=0))
            backwards = hits[1, positions[0]]
            stamp = int(seen[int(backwards), positions[0]])
            group = stamp >> self._group_shift
            local = stamp % 2**self._epoch_shift >> _LINE_BITS
            if backwards:
                group, local = self._last_group - group, self._last_local - local
            group = int(self._schedule[group])
            yield Race(len(positions), int(positions[0]), kind, group, local, line)
