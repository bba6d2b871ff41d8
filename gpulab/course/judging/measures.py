"""What a budget can limit, and how each is read from the checker's report."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from gpulab.checker import Report
from gpulab.checker.record import LaunchRecord
from gpulab.course.judging import advice, exchanges


@dataclass(frozen=True)
class Measure:
    """One number about a run. Its `label` follows the number in a sentence.

    `explain` says in a student's terms why a run missed its limit. `by_line` names the count or
    the work that shows which lines spend it. A measure that `is_general` is about sharing out work
    at all, and not about one lesson, so a verdict shows it only when it is missed, or when the
    exercise features it. One that `needs_trace` is counted only in the first case with a budget: a
    larger trace would be slow.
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
        """An amount of it. A share is rounded so that a miss never looks like the limit."""
        away = math.floor if self.is_minimum else math.ceil
        return f"{away(round(100 * amount, 6))}%" if self.is_share else f"{amount:,}"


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


def _most(read: Callable[[LaunchRecord], float]) -> Callable[[Report], float]:
    return lambda report: max(map(read, report.launches))


def _global_accesses(report: Report) -> int:
    return sum(
        len(access.group)
        for launch in report.launches
        for access in launch.accesses
        if launch.variables[access.variable].space == "storage"
    )


def _spare_barriers(launch: LaunchRecord) -> int:
    spare = max(launch.counts.barriers - exchanges.useful_barriers(launch), 0)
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
        "reads of what another thread put in workgroup memory",
        lambda report: sum(map(exchanges.tile_reads, report.launches)),
        lambda _: "The task is for the threads to pass the data on through workgroup memory.",
        is_minimum=True,
        needs_trace=True,
    ),
    "refetched": Measure(
        "of global loads repeated within a workgroup",
        _most(exchanges.refetched),
        lambda _: "Let a workgroup fetch each element once, and share it through workgroup memory.",
        by_line="global_loads",
        is_share=True,
        needs_trace=True,
    ),
    "loads_per_workgroup": _per_workgroup("global_loads"),
    "stores_per_workgroup": _per_workgroup("global_stores"),
    "barriers_per_workgroup": _per_workgroup("barriers"),
    "global_accesses": Measure(
        "global accesses",
        _global_accesses,
        lambda _: "One load or store of a whole vector is one access, and four of floats are four.",
        needs_trace=True,
    ),
    "spare_barriers": Measure(
        "spare barriers for each workgroup",
        _most(_spare_barriers),
        lambda _: "A barrier is spare if no thread has stored anything for another since the last.",
        by_line="barriers",
        needs_trace=True,
    ),
    "threads": Measure("threads", _most(lambda run: run.grid.groups * run.grid.group_size)),
    "workgroup_bytes_per_thread": Measure(
        "bytes of workgroup memory for each thread",
        _most(lambda run: math.ceil(run.workgroup_bytes / run.grid.group_size)),
        lambda _: "Workgroup memory is for what threads pass to each other. The rest can be local.",
    ),
    "thread_instructions": Measure(
        "instructions, added up over the threads",
        lambda report: report.work.active_lanes,
        by_line="active_lanes",
    ),
    "flops": Measure("flops", lambda report: report.work.flops, by_line="flops"),
    "repeats": Measure(
        "runs of one line by one thread", _most(_repeats), advice.long_path, is_general=True
    ),
    "span": Measure(
        "instructions on the longest path (span)",
        lambda report: report.work.span,
        advice.long_path,
        by_line="instructions",
        is_general=True,
    ),
    "fan_in": Measure(
        "of the threads' values gathered by one thread or one atomic",
        _most(exchanges.fan_in),
        advice.no_tree,
        by_line="shared_loads",
        is_share=True,
        is_general=True,
        needs_trace=True,
    ),
    "fetched_alone": Measure(
        "of a workgroup's input fetched by one thread",
        _most(partial(exchanges.busiest_reader, space="storage")),
        lambda _: "The others wait while one thread fetches. Let each fetch its own part.",
        by_line="global_loads",
        is_share=True,
        is_general=True,
        needs_trace=True,
    ),
    "handled_alone": Measure(
        "of a workgroup's input gone through by one thread",
        _most(partial(exchanges.busiest_reader, space="workgroup")),
        advice.long_path,
        by_line="shared_loads",
        is_share=True,
        is_general=True,
        needs_trace=True,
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
