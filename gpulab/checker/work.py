"""Measures of work: how much arithmetic a launch does, and how much of it has to wait its turn."""

from __future__ import annotations

from dataclasses import dataclass

from gpulab.checker.batch import WARP, Invocation


@dataclass
class _Totals:
    """The measures that add up over lines and over launches."""

    flops: int = 0
    instructions: int = 0
    active_lanes: int = 0

    @property
    def lane_efficiency(self) -> float:
        """The share of the instructions' lanes that were active. It is 1 if there were none."""
        return self.active_lanes / (WARP * self.instructions) if self.instructions else 1.0

    def _plus(self, other: _Totals) -> tuple[int, int, int]:
        return (
            self.flops + other.flops,
            self.instructions + other.instructions,
            self.active_lanes + other.active_lanes,
        )


@dataclass
class Work(_Totals):
    """What some launches computed. Launches run one after another, so their work adds with `+`.

    `flops` counts float operations, a multiply-add as two. `instructions` counts one each time a
    warp executes an operation, and `active_lanes` the lanes that took part in those. `span` is the
    instructions on the longest path: in each stretch between barriers the slowest warp's, summed,
    for the slowest workgroup.
    """

    span: int = 0

    def __add__(self, other: Work) -> Work:
        return Work(*self._plus(other), self.span + other.span)


@dataclass
class LineWork(_Totals):
    """One line's share of the `Work`. The `busiest` thread ran it `most_runs` times in a launch."""

    most_runs: int = 0
    busiest: Invocation | None = None

    def __add__(self, other: LineWork) -> LineWork:
        longer = max(self, other, key=lambda work: work.most_runs)
        return LineWork(*self._plus(other), longer.most_runs, longer.busiest)


@dataclass
class Balance:
    """How evenly one launch shares out its work.

    The `busiest` thread took part in `most_instructions`. `total_span` adds up the spans of all the
    workgroups. Of those, `storing_groups` changed a storage buffer, as did `storing_threads`.
    """

    most_instructions: int = 0
    busiest: Invocation | None = None
    total_span: int = 0
    storing_groups: int = 0
    storing_threads: int = 0
