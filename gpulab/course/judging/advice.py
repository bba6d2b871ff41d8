"""Why a run missed a limit on its work, in terms of its own threads and lines."""

from gpulab.checker import Report
from gpulab.checker.batch import WARP
from gpulab.checker.record import LaunchRecord
from gpulab.checker.work import LineWork
from gpulab.wgsl.template import Origin

# With fewer of its lanes active than this, a line's trouble is the threads that wait.
_MOSTLY_IDLE = 0.25
_SHARE_OUT = "Give every thread a part of that work."
_REGROUP = "Deal out the work so that a warp's lanes take the same branches, and as many turns."


def long_path(report: Report) -> str:
    """Who makes a launch last so long."""
    launch = max(report.launches, key=lambda launch: launch.span)
    origin, work = _hottest_line(launch)
    if work.lane_efficiency < _MOSTLY_IDLE:
        return _waiting(launch)
    return (
        f"{_running(launch, origin, work).capitalize()}, one after another, and the launch cannot "
        "end before it does. Split that work among more threads, so that each does only its part."
    )


def idle_lanes(report: Report) -> str:
    """Who waits for whom."""
    return _waiting(max(report.launches, key=lambda launch: launch.work.instructions))


def much_work(report: Report) -> str:
    """Where the instructions go."""
    launch = max(report.launches, key=lambda launch: launch.work.instructions)
    origin, work = _hottest_line(launch)
    if work.lane_efficiency < _MOSTLY_IDLE:
        return _waiting(launch)
    threads = launch.grid.groups * launch.grid.group_size
    if work.most_runs == 1:
        return (
            f"The grid has {threads:,} threads, and {launch.balance.storing_threads:,} of them "
            "store a result. Launch only as many as the task needs."
        )
    return (
        f"The grid has {threads:,} threads, and {_running(launch, origin, work)}. Look for work "
        "that several threads repeat, or a loop over more than a result depends on."
    )


def no_tree(report: Report) -> str:
    """Why the threads' values must not all meet in one place."""
    return (
        "The threads' values are combined one after another, by a loop over all of them or by "
        "atomics that queue at one address. In a tree, many pairs are combined at once, and each "
        "step halves what is left."
    )


def few_workgroups(report: Report) -> str:
    """Why one workgroup is not enough."""
    return (
        "A workgroup runs on one of a GPU's many cores, and the rest stand idle. Let the number of "
        "workgroups grow with the size, and give each its own part."
    )


def large_arrays(report: Report) -> str:
    """Why a thread cannot keep everything."""
    return (
        "A thread's arrays are fast only while they fit in its registers, and no fixed length is "
        "enough for every size. Keep running totals, or a small block at a time."
    )


def _waiting(launch: LaunchRecord) -> str:
    origin, work = _hottest_line(launch)
    size, lanes = launch.grid.group_size, max(round(WARP * work.lane_efficiency), 1)
    running = _running(launch, origin, work)
    if lanes >= size:
        return (
            f"A workgroup of {size} leaves {WARP - size} of a warp's {WARP} lanes idle, while "
            f"{running}. Use larger workgroups, and give every thread a part."
        )
    # If about one warp of each workgroup is at work, then the others wait too.
    is_one_warp = work.instructions <= launch.balance.total_span
    waiting = f"{size - lanes} of {size}" if is_one_warp else f"{WARP - lanes} of a warp's {WARP}"
    cure = _SHARE_OUT if work.lane_efficiency < _MOSTLY_IDLE else _REGROUP
    return f"{waiting} threads wait while {running}. {cure}"


def _running(launch: LaunchRecord, origin: Origin, work: LineWork) -> str:
    who = str(work.busiest or "a thread")
    if launch.grid.groups == 1 or (work.busiest and not any(work.busiest.workgroup)):
        who = who.partition(" of workgroup")[0]
    times = f" {work.most_runs:,} times" if work.most_runs > 1 else ""
    return f"{who} runs line {origin.shown_line}{times}"


def _hottest_line(launch: LaunchRecord) -> tuple[Origin, LineWork]:
    """The costliest of the lines that one thread repeats most, in a loop's body if there is one."""
    lines = launch.work_by_line.items()
    most = max(work.most_runs for _, work in lines)

    def rank(line: tuple[Origin, LineWork]) -> tuple[bool, bool, int]:
        origin, work = line
        is_header = origin.text.lstrip().startswith(("for", "while"))
        return 2 * work.most_runs > most, not is_header, work.instructions

    return max(lines, key=rank)
