"""What a budget can limit, and how each is read from the checker's report."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from gpulab.checker import Report
from gpulab.checker.record import LaunchRecord
from gpulab.course.judging import advice


@dataclass(frozen=True)
class Measure:
    """One number about a run. Its `label` follows the number in a sentence.

    `explain` says in a student's terms why a run missed its limit. `by_line` names the count or
    the work that shows which lines spend it. A measure that `is_general` is about sharing out work
    at all, and not about one lesson, so a verdict shows it only when it is missed.
    """

    label: str
    read: Callable[[Report], float]
    explain: Callable[[Report], str] | None = None
    by_line: str | None = None
    is_minimum: bool = False
    is_share: bool = False
    is_general: bool = False
    needs_trace: bool = False

    def spell(self, amount: float) -> str:
        """An amount of it. A share is rounded down, so that a miss never looks like the limit."""
        return f"{math.floor(round(100 * amount, 6))}%" if self.is_share else f"{amount:,}"


def _count(name: str) -> Measure:
    """One of the checker's counts, less the loads that any compiler would merge."""

    def read(report: Report) -> int:
        return sum(getattr(launch.merged_counts, name) for launch in report.launches)

    return Measure(name.replace("_", " "), read, by_line=name)


def _per_workgroup(name: str) -> Measure:
    """Idle workgroups are left out, or launching more of them would lower the mean."""

    def mean(launch: LaunchRecord) -> int:
        total = getattr(launch.merged_counts, name)
        return math.ceil(total / max(launch.balance.storing_groups, 1))

    return Measure(f"{name.replace('_', ' ')} for each workgroup", _most(mean), by_line=name)


def _most(read: Callable[[LaunchRecord], int]) -> Callable[[Report], int]:
    return lambda report: max(map(read, report.launches))


def _global_accesses(report: Report) -> int:
    return sum(
        len(access.group)
        for launch in report.launches
        for access in launch.accesses
        if launch.variables[access.variable].space == "storage"
    )


def _spare_barriers(launch: LaunchRecord) -> int:
    """The barriers that a workgroup passes with nothing new in its memory since the last."""
    publishing = {
        stretch
        for access in launch.accesses
        if access.is_store and launch.variables[access.variable].space == "workgroup"
        for stretch in zip(access.group.tolist(), access.phase.tolist(), strict=True)
    }
    spare = max(launch.counts.barriers - len(publishing), 0)
    return math.ceil(spare / max(launch.balance.storing_groups, 1))


def _repeats(launch: LaunchRecord) -> int:
    return max((work.most_runs for work in launch.work_by_line.values()), default=0)


MEASURES = {
    "global_loads": _count("global_loads"),
    "global_stores": _count("global_stores"),
    "global_sectors": _count("global_sectors"),
    "shared_loads": _count("shared_loads"),
    "shared_stores": _count("shared_stores"),
    "bank_conflicts": _count("bank_conflicts"),
    "barriers": _count("barriers"),
    "tile_reads": Measure(
        "reads of workgroup memory",
        lambda report: report.counts.shared_loads,
        lambda _: "The task is to bring the data through tiles in workgroup memory.",
        is_minimum=True,
    ),
    "loads_per_workgroup": _per_workgroup("global_loads"),
    "stores_per_workgroup": _per_workgroup("global_stores"),
    "global_accesses": Measure(
        "global accesses",
        _global_accesses,
        lambda _: "One load or store of a whole vector is one access, and four of floats are four.",
        needs_trace=True,
    ),
    "spare_barriers": Measure(
        "spare barriers for each workgroup",
        _most(_spare_barriers),
        lambda _: "A barrier is spare if nothing has gone into workgroup memory since the last.",
        by_line="barriers",
        needs_trace=True,
    ),
    "threads": Measure("threads", _most(lambda run: run.grid.groups * run.grid.group_size)),
    "flops": Measure("flops", lambda report: report.work.flops, by_line="flops"),
    "repeats": Measure("runs of one line by one thread", _most(_repeats), advice.long_path),
    "span": Measure(
        "instructions on the longest path (span)",
        lambda report: report.work.span,
        advice.long_path,
        by_line="instructions",
        is_general=True,
    ),
    "lane_efficiency": Measure(
        "of lanes active",
        lambda report: report.work.lane_efficiency,
        advice.idle_lanes,
        by_line="instructions",
        is_minimum=True,
        is_share=True,
        is_general=True,
    ),
    "instructions": Measure(
        "warp instructions",
        lambda report: report.work.instructions,
        advice.much_work,
        by_line="instructions",
        is_general=True,
    ),
    "busy_workgroups": Measure(
        "of the workgroups storing results",
        _most(lambda launch: launch.balance.storing_groups),
        advice.few_workgroups,
        is_minimum=True,
        is_general=True,
    ),
    "local_bytes": Measure(
        "bytes of arrays in each thread",
        _most(lambda launch: launch.local_bytes),
        advice.large_arrays,
        is_general=True,
    ),
}
