"""`check`: run a function with each of its launches sent to the simulator."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gpulab.checker.budget import Budget
from gpulab.checker.buffers import PartlyWritten
from gpulab.checker.findings import Finding
from gpulab.checker.journal import AtomicOrder, Options
from gpulab.checker.launches import simulate
from gpulab.checker.record import LaunchRecord
from gpulab.checker.report import Report
from gpulab.errors import ArgumentError, ArgumentTypeError
from gpulab.runtime.commands import Dispatch
from gpulab.runtime.execute import tally
from gpulab.runtime.stream import intercept

SUBGROUP_SIZES = (4, 8, 16, 32, 64, 128)


def check(
    fn: Callable[[], Any],
    subgroup_size: int = 32,
    *,
    budget: Budget | None = None,
    trace: bool = False,
    atomic_order: AtomicOrder = "forward",
) -> Report:
    """Call `fn`, simulating every kernel that it launches, and report what they did.

    No launch reaches the GPU. The simulated results are written to the tensors, so `fn` carries on
    as usual. `budget` limits the work of each launch; `trace` keeps every access, for a picture.
    Workgroups and threads apply their atomics in `atomic_order`: "forward", "reverse", or shuffled
    by a seed.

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
    is_seed = isinstance(atomic_order, int | np.integer) and atomic_order >= 0
    is_named = isinstance(atomic_order, str) and atomic_order in ("forward", "reverse")
    if not is_seed and not is_named:
        raise ArgumentError(
            f'check: atomic_order={atomic_order!r} is not "forward", "reverse" or a seed from 0 up.'
        )
    options = Options(int(subgroup_size), budget or Budget(), trace, atomic_order)
    findings: dict[object, Finding] = {}
    records: list[LaunchRecord] = []
    partly_written = PartlyWritten()

    def handle(launch: Dispatch) -> None:
        records.append(simulate(launch, options, findings, partly_written))

    before = tally.launches
    result = intercept(fn, handle, Dispatch)
    return Report(result, list(findings.values()), records, unchecked=tally.launches - before)
