"""Counting the work of one batch as it runs.

A kernel keeps returning to the same few sets of active lanes. So running a statement only adds one
to its count under the set now active. Lines, warps and threads get their shares later.
"""

from collections import defaultdict

import numpy as np

from gpulab.checker.batch import Batch, Lanes
from gpulab.checker.costs import Cost, Price
from gpulab.checker.journal import Journal
from gpulab.wgsl.syntax import Node
from gpulab.wgsl.template import Origin

# Past this many sets of lanes, their counts are shared out, so that memory stays bounded.
_MOST_SETS = 256


class PerThread:
    """A count for each lane of a batch."""

    __slots__ = ("_counts", "_lanes", "_pending")

    def __init__(self) -> None:
        self._lanes: Lanes | None = None
        self._pending = 0
        self._counts: np.ndarray | None = None

    def add(self, lanes: Lanes, count: int = 1) -> None:
        """Add `count` for each of `lanes`."""
        if lanes is not self._lanes:
            self._counts = self._settled()
            self._lanes, self._pending = lanes, 0
        self._pending += count

    def most(self) -> tuple[int, int]:
        """The greatest count, and the first lane that has it."""
        counts = self._settled()
        return (0, 0) if counts is None else (int(counts.max()), int(counts.argmax()))

    def _settled(self) -> np.ndarray | None:
        if self._lanes is None:
            return None
        recent = self._lanes.mask * np.int32(self._pending)
        return recent if self._counts is None else recent + self._counts


class _LongestPath:
    """For each workgroup, the sum over its stretches between barriers of the most by one warp."""

    def __init__(self, batch: Batch) -> None:
        self.stretch = np.zeros(batch.warps(batch.everyone).shape, np.int64)
        self._before = np.zeros(batch.groups, np.int64)

    def barrier(self, passed: np.ndarray) -> None:
        self._before += self.stretch.max(axis=1) * passed
        self.stretch[passed] = 0

    def lengths(self) -> np.ndarray:
        return self._before + self.stretch.max(axis=1)


class _LaneSet:
    """One set of lanes, with how often it has run each piece of code."""

    def __init__(self, batch: Batch) -> None:
        self.lanes, self.warps = batch.active, batch.warps(batch.active)
        self.runs: dict[Node, int] = defaultdict(int)
        self.executed: dict[int, int] = defaultdict(int)  # Accesses and barriers, by line.
        self.in_stretch = 0  # Instructions since the last barrier.


class Tally:
    """Counts what the active lanes of `batch` execute, into the record that `journal` keeps."""

    def __init__(self, batch: Batch, journal: Journal, prices: dict[Node, Price]) -> None:
        self._batch, self._journal, self._prices = batch, journal, prices
        self._sets: dict[bytes, _LaneSet] = {}
        self._lanes, self._set = batch.active, _LaneSet(batch)
        self._sets[batch.active.mask.tobytes()] = self._set
        self._instructions = _LongestPath(batch)
        self._by_thread = PerThread()
        self._runs: dict[tuple[Origin, int], PerThread] = defaultdict(PerThread)
        self._storing = batch.nobody

    def run(self, node: Node) -> None:
        """Count one run of code that has a price."""
        active = self._set if self._batch.active is self._lanes else self._change_lanes()
        active.runs[node] += 1
        active.in_stretch += self._prices[node].instructions

    def execute(self, line: int) -> None:
        """Count one access to memory, or one barrier."""
        active = self._set if self._batch.active is self._lanes else self._change_lanes()
        active.executed[line] += 1
        active.in_stretch += 1

    def store(self, lanes: Lanes) -> None:
        """Note that `lanes` changed a storage buffer."""
        if self._storing.count < self._batch.size:
            self._storing |= lanes

    def barrier(self, passed: np.ndarray) -> None:
        """End the stretch of each workgroup in the mask `passed`."""
        self._end_stretch()
        self._instructions.barrier(passed)

    def finish(self) -> None:
        """Add to the record what can be known only when the batch has ended."""
        self._share_out()
        batch, record = self._batch, self._journal.record
        spans, balance = self._instructions.lengths(), record.balance
        record.span = max(record.span, int(spans.max()))
        balance.total_span += int(spans.sum())
        balance.storing_threads += self._storing.count
        balance.storing_groups += int(batch.warps(self._storing).any(axis=1).sum())
        most, lane = self._by_thread.most()
        if most > balance.most_instructions:
            balance.most_instructions, balance.busiest = most, batch.invocation(lane)
        for (origin, _), runs in self._runs.items():
            most, lane = runs.most()
            work = record.work_by_line.get(origin)
            if work and most > work.most_runs:
                work.most_runs, work.busiest = most, batch.invocation(lane)

    def _change_lanes(self) -> _LaneSet:
        self._lanes = self._batch.active
        key = self._lanes.mask.tobytes()
        if key not in self._sets:
            if len(self._sets) >= _MOST_SETS:
                self._share_out()
            self._sets[key] = _LaneSet(self._batch)
        self._set = self._sets[key]
        return self._set

    def _end_stretch(self) -> None:
        for each in self._sets.values():
            if each.in_stretch:
                self._instructions.stretch += each.warps * each.in_stretch
                self._by_thread.add(each.lanes, each.in_stretch)
                each.in_stretch = 0

    def _share_out(self) -> None:
        self._end_stretch()
        for each in self._sets.values():
            costs = [(Cost(line, 1), times) for line, times in each.executed.items()]
            for node, times in each.runs.items():
                price = self._prices[node]
                costs += [(cost, times) for cost in price.costs]
                if price.position is not None:
                    # The copies that a template makes of a statement share one count.
                    key = (self._journal.origin(node.line), price.position)
                    self._runs[key].add(each.lanes, times)
            warps = int(np.count_nonzero(each.warps))
            for cost, times in costs:
                self._add(cost, warps * times, each.lanes.count * times)
        self._sets.clear()

    def _add(self, cost: Cost, warps: int, lanes: int) -> None:
        """Charge its line for an operation that was executed by that many warps and lanes."""
        if cost.instructions:
            work = self._journal.work(cost.line)
            work.flops += cost.flops * lanes
            work.instructions += cost.instructions * warps
            work.active_lanes += cost.instructions * lanes
