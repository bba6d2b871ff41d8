"""Where in a trace a finding happened: which threads took part, and in which events."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gpulab.checker.findings import Finding, place, spell
from gpulab.checker.record import Access, Barrier, LaunchRecord
from gpulab.wgsl.layout import StructType
from gpulab.wgsl.template import Origin

_DOES = {
    "out-of-bounds": "asks for {cell}, which does not exist,",
    "uninitialized": "reads {cell}, which holds nothing yet,",
    "undefined": "makes an undefined value",
    "runaway-loop": "never leaves the loop",
}


class Party(NamedTuple):
    """One thread's part in a finding. `event` indexes the record's events, or is past them."""

    workgroup: int
    thread: int
    event: int
    origin: Origin
    text: str


def parties(record: LaunchRecord, finding: Finding) -> list[Party]:
    """The one or two sides of a finding. The last is the one at which the checker saw it."""
    noticed = _noticed(record, finding)
    revealing = _revealing(record, finding, noticed)
    cell = spell(finding.variable or "", list(finding.index))

    def party(side: int, event: int, does: str) -> Party:
        who = finding.invocations[side]
        origin = finding.other_origin if side and finding.other_origin else finding.origin
        text = f"{str(who).capitalize()} {does} on {place(origin)}"
        return Party(*record.grid.indices(who), event, origin, text)

    if finding.kind == "barrier-divergence":
        event = next(revealing, noticed)
        return [party(0, event, "reaches the barrier"), party(1, event, "misses the barrier")]
    if finding.kind == "race":
        for later in revealing:
            if (earlier := _rival(record, finding, later)) is not None:
                sides = ((1, earlier), (0, later))
                return [party(side, at, f"{_verb(record, at)} {cell}") for side, at in sides]
    event = next(revealing, noticed) if finding.kind == "uninitialized" else noticed
    return [party(0, event, _DOES.get(finding.kind, "races for {cell}").format(cell=cell))]


def faulty_cell(record: LaunchRecord, finding: Finding) -> int | None:
    """The first scalar of the cell that a finding names, if there is such a cell."""
    variable = record.variables.get(finding.variable or "")
    if variable is None or finding.kind == "out-of-bounds":
        return None
    if finding.kind == "undefined":
        return int(finding.index[0])
    offset, type = 0, variable.type
    for step in finding.index:
        if isinstance(type, StructType):
            start, type = type.members[str(step)]
        else:
            start, type = int(step) * type.stride, type.element
        offset += start
    return offset // variable.itemsize


def _noticed(record: LaunchRecord, finding: Finding) -> int:
    """A replay makes findings of its own, so they are matched by kind and place."""
    wanted = finding.kind, finding.variable, finding.origins
    for at, event in enumerate(record.events):
        if isinstance(event, Finding) and (event.kind, event.variable, event.origins) == wanted:
            return at
    return len(record.events)


def _revealing(record: LaunchRecord, finding: Finding, noticed: int) -> Iterator[int]:
    """The barrier or the access that follows a finding. An atomic update is two accesses."""
    for at, event in enumerate(record.events[noticed:], noticed):
        if isinstance(event, Finding):
            continue
        variable = None if isinstance(event, Barrier) else event.variable
        if (variable, event.origin) != (finding.variable, finding.origin):
            return
        yield at


def _rival(record: LaunchRecord, finding: Finding, later: int) -> int | None:
    """The latest access of a race's other thread that conflicts with the event `later`."""
    ours, cell = record.events[later], faulty_cell(record, finding)
    assert isinstance(ours, Access) and cell is not None
    group, local = record.grid.indices(finding.invocations[1])
    distances: dict[int, int] = {}
    for at, theirs in enumerate(record.events[: later + 1]):
        if not isinstance(theirs, Access) or not (ours.is_store or theirs.is_store):
            continue
        if (theirs.variable, theirs.origin) == (finding.variable, finding.other_origin):
            elements = theirs.element[(theirs.group == group) & (theirs.local == local)]
            # A store to one component races for a whole vector, so the nearest cell counts.
            for distance in np.abs(elements - cell):
                distances[at] = distance
    return min(reversed(distances), key=distances.__getitem__, default=None)


def _verb(record: LaunchRecord, at: int) -> str:
    access = record.events[at]
    return "writes" if isinstance(access, Access) and access.is_store else "reads"
