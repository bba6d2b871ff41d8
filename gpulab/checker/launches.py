"""Simulating one launch: in batches, and again if it made undefined values."""

import contextlib
import functools
import itertools
from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np

from gpulab.checker import findings
from gpulab.checker.batch import Batch, Grid
from gpulab.checker.buffers import Buffers, PartlyWritten
from gpulab.checker.journal import Journal, Options
from gpulab.checker.monitor import Monitor
from gpulab.checker.program import load
from gpulab.checker.races import MAX_INVOCATIONS
from gpulab.checker.record import LaunchRecord
from gpulab.checker.simulator import Simulator, Stopped
from gpulab.checker.subgroups import SHUFFLES
from gpulab.checker.tally import Tally
from gpulab.checker.undefined import Site, Undefined
from gpulab.errors import LimitError, ShaderError
from gpulab.runtime.commands import Dispatch
from gpulab.wgsl.syntax import Refusal
from gpulab.wgsl.template import error_at

MAX_BUFFER_BYTES = 128 * 2**20

# Enough lanes to hide Python's overhead, and few enough to stay in the processor's cache.
_BATCH_LANES = 4096
# Only one lane wins each turn of a contended compare-exchange, so the others are wasted work.
_CONTENDED_BATCH_LANES = 256
_BATCH_WORKGROUP_BYTES = 2 * 2**20
# Naming a line that makes an undefined value takes further runs of the launch.
_MOST_UNDEFINED = 4

# An output's name, and the first of its elements that changed.
Change = tuple[str, int]


def simulate(
    launch: Dispatch,
    options: Options,
    found: dict[object, findings.Finding],
    partly_written: PartlyWritten,
) -> LaunchRecord:
    """Run `launch`, add its faults to `found`, and write its results to its tensors."""
    journal = Journal(new_record(launch), options, found)
    _require_fit(launch, journal.record.grid)
    buffers = Buffers(launch, partly_written)
    with simulating(launch):
        if _run(launch, buffers, journal):
            _report_undefined(launch, buffers, journal)
        else:
            buffers.forget_unwritten()
    if journal.record.findings and not options.trace:
        journal.record.replay = functools.partial(_replay, launch, options, buffers.afresh())
    buffers.write_back()
    return journal.record


def _replay(
    launch: Dispatch, options: Options, inputs: Buffers, workgroups: Collection[int]
) -> LaunchRecord:
    """Trace these workgroups of a launch, as far as the limits allow. No tensor changes."""
    journal = Journal(new_record(launch), replace(options, trace=True), {})
    journal.traced_groups = np.array(list(workgroups))
    with contextlib.suppress(LimitError), simulating(launch):
        _run(launch, inputs.copy(), journal)
    return journal.record


def new_record(launch: Dispatch) -> LaunchRecord:
    interface = launch.program.interface
    grid = Grid(launch.workgroups, interface.workgroup_size)
    return LaunchRecord(launch.name, launch.source, grid, workgroup_bytes=interface.workgroup_bytes)


@contextlib.contextmanager
def simulating(launch: Dispatch, tool: str = "The checker") -> Iterator[None]:
    """Turn whatever the simulator refuses into an error on the line that its author wrote."""
    try:
        with np.errstate(all="ignore"):  # A GPU overflows and divides by zero in silence.
            yield
    except Refusal as refusal:
        problem = f"{tool} cannot run {launch.name}: {refusal}."
        if refusal.line is None:
            raise ShaderError(problem) from None
        raise error_at(launch.source.origin(refusal.line), problem) from refusal.__cause__
    except RecursionError:
        raise ShaderError(
            f"{tool} cannot run {launch.name}: its expressions, blocks or calls are "
            "nested too deeply. Name some of the parts with `let`."
        ) from None


def _run(launch: Dispatch, buffers: Buffers, journal: Journal) -> bool:
    """Run every workgroup. Returns False if a loop ran away."""
    grid, meter = journal.record.grid, journal.meter
    schedule = journal.in_order(grid.groups)
    program = load(launch.source.text, launch.program.interface.entry_point)
    lanes = _CONTENDED_BATCH_LANES if program.contends else _BATCH_LANES
    by_memory = _BATCH_WORKGROUP_BYTES // max(launch.program.interface.workgroup_bytes, 1)
    step = max(min(lanes // grid.group_size, by_memory), 1)
    for first in range(0, len(schedule), step):
        traced = journal.traced_groups
        if traced is not None and not np.isin(schedule[first:], traced).any():
            break  # A replay has all that it came for.
        groups = min(step, len(schedule) - first)
        schedule[first : first + groups].sort()  # They run together, and atomics order their lanes.
        batch = Batch(grid, schedule, first, groups, journal.options.subgroup_size)
        tally, before = Tally(batch, journal, program.prices), meter.steps
        meter.spend(100)
        try:
            Simulator(program, buffers, Monitor(batch, journal, tally)).run()
        except Stopped:
            return False
        finally:
            tally.finish()
        # The first workgroup often has extra duties, so it predicts nothing. A run with stand-ins
        # must not be cut short by a guess, since that would change its outputs.
        if first and not journal.undefined.replaced:
            _forecast(journal, batch, meter.steps - before)
    return True


def _report_undefined(launch: Dispatch, results: Buffers, journal: Journal) -> None:
    """Add a finding for each site whose undefined values reached the `results`."""

    def culprits(sites: list[Site]) -> Iterator[tuple[Site, Change]]:
        """Search by halves. If values matter only together, the first site answers for them."""
        if not sites or not (change := _change_by(sites, launch, results, journal)):
            return
        half = len(sites) // 2
        halves = [sites[:half], sites[half:]] if half else []
        narrower = itertools.chain.from_iterable(map(culprits, halves))
        yield next(narrower, (sites[0], change))
        yield from narrower

    seen = journal.undefined.seen
    for site, change in itertools.islice(culprits(list(seen)), _MOST_UNDEFINED):
        sighting = seen[site]
        describe = functools.partial(findings.undefined, site, sighting.invocation, *change)
        journal.found("undefined", site.builtin, [sighting.line], sighting.count, describe)


def _change_by(
    sites: list[Site], launch: Dispatch, results: Buffers, journal: Journal
) -> Change | None:
    """How the `results` change if the undefined values of `sites` are other ones."""
    # A stand-in that bounds a loop can make it endless, so a run may not take much longer.
    budget = replace(journal.options.budget, steps=4 * journal.meter.steps + 10_000)
    options = replace(journal.options, budget=budget, trace=False)
    # An undefined shuffle gave an ordinary number the first time, but arithmetic gave NaN.
    only_shuffles = all(site.builtin in SHUFFLES for site in sites)
    for stand_in in ("high", "low") if only_shuffles else ("high", "low", "ordinary"):
        trial, buffers = Journal(new_record(launch), options, {}), results.afresh()
        trial.undefined = Undefined(set(sites), stand_in)
        with contextlib.suppress(LimitError):
            _run(launch, buffers, trial)
        if change := results.first_difference(buffers):
            return change
    return None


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
    meter, groups = journal.meter, len(batch.schedule)
    done = batch.first + batch.groups
    needed = meter.steps + steps * (groups - done) // batch.groups
    if needed > meter.budget.steps:
        fitting = done + int(meter.budget.steps - meter.steps) // steps * batch.groups
        raise LimitError(
            f"check: {meter.name} would take about {needed:,} steps, and the limit is "
            f"{meter.budget.steps:,}. Check a smaller input: {fitting:,} workgroups like these "
            f"would fit, not {groups:,}. Or pass a larger budget=Budget(steps=...)."
        )
