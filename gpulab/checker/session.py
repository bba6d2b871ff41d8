"""`check`: run a function with each of its launches sent to the simulator."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gpulab.checker.batch import Batch, Grid
from gpulab.checker.budget import Budget, Meter
from gpulab.checker.buffers import Buffers, PartlyWritten
from gpulab.checker.findings import Finding
from gpulab.checker.monitor import Journal, Monitor
from gpulab.checker.program import load
from gpulab.checker.races import MAX_INVOCATIONS
from gpulab.checker.record import LaunchRecord
from gpulab.checker.report import Report
from gpulab.checker.simulator import Simulator, Stopped
from gpulab.errors import ArgumentError, ArgumentTypeError, LimitError, ShaderError
from gpulab.runtime.commands import Dispatch
from gpulab.runtime.stream import intercept
from gpulab.wgsl.syntax import Refusal
from gpulab.wgsl.template import error_at

SUBGROUP_SIZES = (4, 8, 16, 32, 64, 128)
MAX_BUFFER_BYTES = 128 * 2**20

# Enough lanes to hide Python's overhead, and few enough to stay in the processor's cache.
_BATCH_LANES = 4096
# Only one lane wins each turn of a contended compare-exchange, so the others are wasted work.
_CONTENDED_BATCH_LANES = 256
_BATCH_WORKGROUP_BYTES = 2 * 2**20


def check(
    fn: Callable[[], Any],
    subgroup_size: int = 32,
    *,
    budget: Budget | None = None,
    trace: bool = False,
) -> Report:
    """Call `fn`, simulating every kernel that it launches, and report what they did.

    No launch reaches the GPU. The simulated results are written to the tensors, so `fn` carries on
    as usual. `budget` limits the work of each launch; `trace` keeps every access, for a picture.

    >>> report = check(lambda: scale(x, y, n=8, factor=2.0, threads=8))
    >>> report.ok, report.counts.global_loads
    (True, 8)
    """
    if not callable(fn):
        raise ArgumentTypeError(
            f"check takes a function that launches kernels, not a {type(fn).__name__}: "
            "write gl.check(lambda: kernel(...))."
        )
    if not isinstance(subgroup_size, int | np.integer) or subgroup_size not in SUBGROUP_SIZES:
        raise ArgumentError(
            f"check: subgroup_size={subgroup_size!r} is not one of WebGPU's, {SUBGROUP_SIZES}."
        )
    if not isinstance(budget, Budget | None):
        raise ArgumentTypeError(f"check: budget={budget!r} is not a gpulab.checker.Budget.")
    findings: dict[object, Finding] = {}
    records: list[LaunchRecord] = []
    partly_written = PartlyWritten()

    def handle(launch: Dispatch) -> None:
        grid = Grid(launch.workgroups, launch.program.interface.workgroup_size)
        records.append(record := LaunchRecord(launch.name, launch.source, grid))
        journal = Journal(record, findings, Meter(launch.name, budget or Budget()), trace)
        try:
            with np.errstate(all="ignore"):  # A GPU overflows and divides by zero in silence.
                _simulate(launch, journal, int(subgroup_size), partly_written)
        except Refusal as refusal:
            problem = f"The checker cannot run {launch.name}: {refusal}."
            if refusal.line is None:
                raise ShaderError(problem) from None
            raise error_at(launch.source.origin(refusal.line), problem) from refusal.__cause__
        except RecursionError:
            raise ShaderError(
                f"The checker cannot run {launch.name}: its expressions, blocks or calls are "
                "nested too deeply. Name some of the parts with `let`."
            ) from None

    result = intercept(fn, handle, Dispatch)
    return Report(result, list(findings.values()), records)


def _simulate(
    launch: Dispatch, journal: Journal, subgroup_size: int, partly_written: PartlyWritten
) -> None:
    grid, meter = journal.record.grid, journal.meter
    _require_fit(launch, grid)
    program = load(launch.source.text, launch.program.interface.entry_point)
    lanes = _CONTENDED_BATCH_LANES if program.contends else _BATCH_LANES
    by_memory = _BATCH_WORKGROUP_BYTES // max(launch.program.interface.workgroup_bytes, 1)
    step = max(min(lanes // grid.group_size, by_memory), 1)

    buffers = Buffers(launch, partly_written)
    try:
        for first in range(0, grid.groups, step):
            batch = Batch(grid, first, min(step, grid.groups - first), subgroup_size)
            before = meter.steps
            meter.spend(100)
            Simulator(program, buffers, Monitor(batch, journal)).run()
            if first:  # The first workgroup often has extra duties, so it predicts nothing.
                _forecast(journal, batch, meter.steps - before)
    except Stopped:
        buffers.forget_unwritten()
    buffers.write_back()


def _require_fit(launch: Dispatch, grid: Grid) -> None:
    if grid.groups * grid.group_size > MAX_INVOCATIONS:
        raise LimitError(
            f"check: {launch.name} has {grid.groups * grid.group_size:,} threads, and the limit is "
            f"{MAX_INVOCATIONS:,}. Check a smaller input: at most "
            f"{MAX_INVOCATIONS // grid.group_size:,} workgroups would fit, not {grid.groups:,}."
        )
    nbytes = sum(array.nbytes for array in launch.arrays.values())
    if nbytes > MAX_BUFFER_BYTES:
        raise LimitError(
            f"check: the tensors of {launch.name} take {nbytes:,} bytes, and the limit is "
            f"{MAX_BUFFER_BYTES:,}. Check a smaller input: {MAX_BUFFER_BYTES // 4:,} float32 "
            "elements in all would fit."
        )


def _forecast(journal: Journal, batch: Batch, steps: int) -> None:
    """Refuse now a launch that would run out of steps later, given that `batch` took `steps`."""
    meter, groups = journal.meter, journal.record.grid.groups
    done = batch.first + batch.groups
    needed = meter.steps + steps * (groups - done) // batch.groups
    if needed > meter.budget.steps:
        fitting = done + int(meter.budget.steps - meter.steps) // steps * batch.groups
        raise LimitError(
            f"check: {meter.name} would take about {needed:,} steps, and the limit is "
            f"{meter.budget.steps:,}. Check a smaller input: {fitting:,} workgroups like these "
            f"would fit, not {groups:,}. Or pass a larger budget=Budget(steps=...)."
        )
