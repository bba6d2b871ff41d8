"""A picture of which thread touches which cell, and a widget that steps through it."""

from collections.abc import Callable, Mapping
from typing import Any

from matplotlib.figure import Figure

from gpulab.checker.record import LaunchRecord
from gpulab.checker.report import Report
from gpulab.checker.session import check
from gpulab.errors import ArgumentError
from gpulab.lab.access.explorer import AccessExplorer
from gpulab.lab.access.picture import AccessView, require_index

Subject = Callable[[], Any] | Report


def plot_access(
    fn: Subject,
    *,
    launch: int = -1,
    workgroup: int = 0,
    warp: int | None = None,
    thread: int | None = None,
    phase: int | None = None,
    step: int | None = None,
    columns: Mapping[str, int] | None = None,
) -> Figure:
    """Draw the cells of each buffer and tile that one workgroup loads and stores, by thread.

    `fn` launches kernels, as for `check`, or is the report of `check(fn, trace=True)`; `launch`
    picks one, by default the last. Narrow the picture to one `warp` or `thread` (a
    `local_invocation_index`), to the `phase` after that many barriers, and to the `step`th load or
    store left. All count from 0. A flat array is drawn 32 to a row, unless `columns` gives another
    width for it, as in `{"tile": 16}`.
    """
    view = AccessView(_traced(fn, launch), columns or {}, workgroup, warp, thread, phase, step)
    return view.draw()


def explore_access(
    fn: Subject, *, launch: int = -1, columns: Mapping[str, int] | None = None
) -> AccessExplorer:
    """Step through a launch, with its source, its memory and its threads side by side.

    The arguments are those of `plot_access`. The arrow keys step by access and by barrier, pointing
    at a cell shows who touched it, and each of the checker's findings has a button that goes to it.
    """
    return AccessExplorer(AccessView(_traced(fn, launch), columns or {}))


def _traced(fn: Subject, launch: int) -> LaunchRecord:
    report = fn if isinstance(fn, Report) else check(fn, trace=True)
    if not report.launches:
        raise ArgumentError("There are no accesses to draw: the function launched no kernel.")
    count = len(report.launches)
    require_index("launch", launch + count if launch in range(-count, 0) else launch, count)
    record = report.launches[launch]
    if not record.accesses and not (record.events and record.findings):
        raise ArgumentError(
            f"There are no accesses of {record.name} to draw. Either it touches no buffer and no "
            "workgroup memory, or this report was made without trace=True."
        )
    return record
