"""Counting what a sample executes: in all, and on the slowest warp's path through a workgroup."""

import functools
from collections import defaultdict

import numpy as np

from gpulab.checker.batch import Batch, Lanes
from gpulab.checker.costs import Cost, Price
from gpulab.checker.journal import Journal
from gpulab.checker.tally import Tally
from gpulab.estimator.card import Card
from gpulab.estimator.model import Use, delay
from gpulab.wgsl.syntax import Node

# A rendered line, and one kind of thing that it uses.
Item = tuple[int, str]

_MOST_SETS = 256  # Past this many sets of lanes, their counts are shared out.
_OVERLAP = 4  # This many of a vector's components are under way at once.
# Registers cannot be indexed, so an array with a variable index lives behind the L1 cache.
INDEXED_LOCAL = {"instructions": 2, "l1_passes": 2, "l1_waits": 1}
# What one of a cost's details uses, beyond the instruction that the checker counts for it.
_DETAILS: dict[str, dict[str, float]] = {
    "multiply_adds": {"instructions": -1},  # The addition is fused with the product.
    "special_functions": {"special_functions": 1},
    # Half of a division finds the divisor's reciprocal, which a compiler can usually reuse.
    "integer_divisions": {"divisions": 0.5},
    "loop_iterations": {"loop_iterations": 1},  # The counter with which wgpu bounds every loop.
    "indexed_accesses": {"instructions": 1},  # The check with which wgpu bounds every index.
    "indexed_locals": {"indexed_locals": 1, **INDEXED_LOCAL},
    "shuffles": {"instructions": 1, "shared_passes": 2, "shared_waits": 1},
}


class _LaneSet:
    """One set of lanes, with what each of its warps has used since the last barrier."""

    def __init__(self, batch: Batch, lanes: Lanes, split_by: int | None) -> None:
        self.warps, self.split_by = batch.warps(lanes), split_by
        self.lanes = lanes.mask.reshape(batch.groups, -1).sum(axis=1)
        self.used: dict[Node | Item, float] = defaultdict(float)


class Paths(Tally):
    """Counts into `use`. Each workgroup of the batch `stands_for` so many of the launch's.

    What is counted now stands for `weight` iterations of the loops around it.
    """

    def __init__(
        self,
        batch: Batch,
        journal: Journal,
        prices: dict[Node, Price],
        stands_for: np.ndarray,
        use: Use,
        card: Card,
    ) -> None:
        super().__init__(batch, journal, prices)
        self.weight, self.stands_for = 1, stands_for
        self.lengths = np.zeros(batch.groups)  # Seconds on each one's longest path, once finished.
        self._use, self._card = use, card
        self._by_mask: dict[bytes, _LaneSet] = {}
        self._latest: tuple[Lanes, _LaneSet] | None = None
        self._splits: dict[bytes, int] = {}
        self._last_split: int | None = None
        self._on_path: dict[Node | Item, np.ndarray] = defaultdict(lambda: np.zeros(batch.groups))
        self._items = functools.cache(self._items_of)

    def run(self, node: Node) -> None:
        self._active().used[node] += self.weight

    def add(self, line: int, kind: str, amount: float = 1) -> None:
        """Count an `amount` for each active warp."""
        self._active().used[line, kind] += amount * self.weight

    def add_each(self, line: int, kind: str, amounts: np.ndarray) -> None:
        """Count what each warp of the batch used."""
        total = amounts.reshape(self._batch.groups, -1).sum(axis=1) @ self.stands_for
        self.add(line, kind, total / (self._active().warps.sum(axis=1) @ self.stands_for))

    def branch(self, line: int, value: np.ndarray) -> None:
        """Note a condition that sends the lanes of some warp different ways."""
        batch = self._batch
        if len(value) > 1:
            taken = batch.active.where(value != 0)
            others = batch.active.without(taken)
            if (batch.warps(taken) & batch.warps(others)).any():
                self._last_split = line
                self._splits |= {np.packbits(x.mask).tobytes(): line for x in (taken, others)}

    def end_stretch(self) -> float:
        """Add up what has run since the last barrier.

        Returns the seconds by which the mean warp was ahead of its workgroup's slowest.
        """
        sets = [each for each in self._by_mask.values() if each.used]
        if not sets:
            return 0
        seconds = np.sum([each.warps * self._seconds(each.used) for each in sets], axis=0)
        slowest = np.arange(self._batch.groups), np.argmax(seconds, axis=1)
        for each in sets:
            on_path = each.warps[slowest]
            warps, lanes = each.warps.sum(axis=1) @ self.stands_for, each.lanes @ self.stands_for
            for key, times in each.used.items():
                self._on_path[key] += on_path * times
                for (number, kind), amount in self._items(key).items():
                    line = self._use.lines[self._journal.origin(number)]
                    line.total[kind] += amount * times * warps
                    if kind == "instructions":
                        line.total["lanes"] += amount * times * lanes
                        if each.split_by and not line.split_by:
                            line.split_by = self._journal.origin(each.split_by)
            each.used.clear()
        return float(np.average(seconds[slowest] - seconds.mean(axis=1), weights=self.stands_for))

    def finish(self) -> None:
        lead = self.end_stretch()
        shares = self.stands_for / self.stands_for.sum()
        lengths = self.lengths
        for key, times in self._on_path.items():
            lengths += times * self._seconds({key: 1})
            mean = float(times @ shares)
            for (number, kind), amount in self._items(key).items():
                line = self._use.lines[self._journal.origin(number)]
                line.path[kind] += amount * mean
                if isinstance(key, Node) and self._prices[key].position is not None:
                    line.runs = max(line.runs, times.max())
        if (length := float(lengths @ shares)) > 0:
            self._use.unevenness, self._use.lifetime = lengths.max() / length, 1 - lead / length

    def _active(self) -> _LaneSet:
        lanes = self._batch.active
        if self._latest is None or self._latest[0] is not lanes:
            key = np.packbits(lanes.mask).tobytes()
            if key not in self._by_mask:
                if len(self._by_mask) >= _MOST_SETS:
                    self.end_stretch()
                    self._by_mask.clear()
                is_whole = lanes.count == self._batch.size
                split_by = None if is_whole else self._splits.get(key, self._last_split)
                self._by_mask[key] = _LaneSet(self._batch, lanes, split_by)
            self._latest = lanes, self._by_mask[key]
        return self._latest[1]

    def _seconds(self, used: dict[Node | Item, float]) -> float:
        """Roughly how long a warp takes for these. Where its loads will hit is not yet known."""
        return sum(
            times * amount * delay("l2_waits" if kind == "waits" else kind, self._card)
            for key, times in used.items()
            for (_, kind), amount in self._items(key).items()
        )

    def _items_of(self, key: Node | Item) -> dict[Item, float]:
        if not isinstance(key, Node):
            return {key: 1}
        items: dict[Item, float] = defaultdict(float)
        for cost in self._prices[key].costs:
            for kind, amount in _uses(cost).items():
                items[cost.line, kind] += amount
        return items


def _uses(cost: Cost) -> dict[str, float]:
    uses = {kind: each * cost.details for kind, each in _DETAILS.get(cost.detail, {}).items()}
    count = uses["instructions"] = cost.instructions + uses.get("instructions", 0)
    if cost.instructions > 1 and count > 1:
        uses["overlapped"] = count - max(count / _OVERLAP, 1)
    return uses
