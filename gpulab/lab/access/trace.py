"""A traced launch as plain data for the page. page/types.d.ts describes it."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from gpulab.checker.batch import WARP
from gpulab.checker.display import finding_key
from gpulab.checker.findings import Finding, place
from gpulab.checker.record import Access, Barrier, LaunchRecord, Variable, in_source_order
from gpulab.checker.traffic import SECTOR_BYTES
from gpulab.display.listing import Line, listing
from gpulab.lab.access.parties import Party, faulty_cell, parties
from gpulab.lab.access.picture import cost, part_of, row_width
from gpulab.wgsl.layout import ArrayType
from gpulab.wgsl.template import Origin, written_lines

# The most that is sent of one workgroup. Further workgroups are sent until they add up to as much.
MAX_STEPS = 4000
MAX_ACCESSES = 200_000
MAX_WORKGROUPS = 64
MAX_FINDINGS = 12

Json = dict[str, Any]


def trace_of(
    record: LaunchRecord,
    findings: list[Finding],
    columns: Mapping[str, int],
    further: Sequence[int] = (),
) -> Json:
    """The workgroups of the findings, the first of the `further` ones, and as many more as fit."""
    sides = [(finding, parties(record, finding)) for finding in findings[:MAX_FINDINGS]]
    writer = _StepWriter(record, [party for _, some in sides for party in some])
    needed = dict.fromkeys([*(party.workgroup for party in writer.parties), *further[:1]])
    workgroups = {number: writer.workgroup(number) for number in needed}
    for number in further[:MAX_WORKGROUPS]:
        if writer.steps >= MAX_STEPS or writer.accesses >= MAX_ACCESSES:
            break
        if number not in workgroups:
            workgroups[number] = writer.workgroup(number)
    variables = sorted(record.variables.items(), key=lambda item: item[1].space == "storage")
    return {
        "name": record.name,
        "groups": record.grid.groups,
        "canFetch": bool(further),
        "size": list(record.grid.workgroup_size),
        "listing": str(listing(writer.lines)),
        "variables": [_variable(name, one, columns) for name, one in variables],
        "lists": [list(numbers) for numbers in writer.lists],
        "workgroups": {str(number): steps for number, steps in workgroups.items()},
        "findings": [_finding(record, finding, some, writer.rows) for finding, some in sides],
    }


class _StepWriter:
    """Turns events into steps, and keeps the lines and the lists of numbers that they refer to."""

    def __init__(self, record: LaunchRecord, parties: list[Party]) -> None:
        self.record, self.parties = record, parties
        self.steps = self.accesses = 0
        self.lists: dict[tuple[int, ...], int] = {}
        self._costs: dict[object, int] = {}
        origins = {one.origin for one in record.events} | {party.origin for party in parties}
        self.lines, self.rows = _lines(record, origins)

    def workgroup(self, number: int) -> Json:
        """The steps of one workgroup. Past the limit, only those of a finding are kept."""
        wanted = {party.event for party in self.parties if party.workgroup == number}
        steps: list[Json] = []
        phase = omitted = accesses = 0
        for at, kind, origin, threads, access in self._events(number):
            if at in wanted or (len(steps) < MAX_STEPS and accesses < MAX_ACCESSES):
                step = {"event": at, "kind": kind, "phase": phase, "threads": self._list(threads)}
                step |= {"row": self.rows[origin], "place": place(origin)}
                steps.append(step | ({"access": self._access(access)} if access else {}))
                accesses += len(threads) if access else 0
            else:
                omitted += 1
            phase += kind == "barrier"
        self.steps += len(steps)
        self.accesses += accesses
        return {"steps": steps, "omitted": omitted}

    def _events(self, number: int) -> Iterator[tuple[int, str, Origin, np.ndarray, Access | None]]:
        """What a workgroup does. A finding that no access or barrier shows is a step by itself."""
        faults = {party.event: party for party in self.parties if party.workgroup == number}
        for at, event in enumerate([*self.record.events, None]):
            if isinstance(event, Access):
                if (ours := event.group == number).any():
                    access = part_of(event, ours)
                    kind = "store" if event.is_store else "load"
                    yield at, kind, event.origin, access.local, access
            elif isinstance(event, Barrier):
                if len(threads := np.flatnonzero(event.present[event.groups == number])):
                    yield at, "barrier", event.origin, threads, None
            elif fault := faults.get(at):
                yield at, "fault", fault.origin, np.array([fault.thread]), None

    def _access(self, access: Access) -> Json:
        base, variable = int(access.element.min()), self.record.variables[access.variable]
        offsets, threads = self._list(access.element - base), self._list(access.local)
        # Moving a whole access changes its cost only by where in a sector it starts.
        shift = base * variable.itemsize % SECTOR_BYTES
        pattern = access.variable, access.width, threads, offsets, shift
        if pattern not in self._costs:
            warps = range(math.ceil(self.record.grid.group_size / WARP))
            parts = (part_of(access, access.local // WARP == warp) for warp in warps)
            costs = [cost(self.record, part) if len(part.local) else 0 for part in parts]
            self._costs[pattern] = self._list(np.array(costs))
        where = {"variable": access.variable, "base": base, "offsets": offsets}
        return where | {"width": access.width, "costs": self._costs[pattern]}

    def _list(self, numbers: np.ndarray) -> int:
        return self.lists.setdefault(tuple(numbers.tolist()), len(self.lists))


def _lines(record: LaunchRecord, used: set[Origin]) -> tuple[list[Line], dict[Origin, int]]:
    """The kernel's own lines and then those `used` of included files, and the row of each."""
    included = sorted((origin for origin in used if origin.file), key=in_source_order)
    lines: list[Line] = []
    rows, file = {}, None
    for origin in written_lines(record.source.template) + included:
        if origin.file != file:
            file = origin.file
            lines.append(Line("", f"// From {file}:"))
        rows[origin] = len(lines)
        lines.append(Line(origin.shown_line, origin.text))
    return lines, rows


def _variable(name: str, variable: Variable, columns: Mapping[str, int]) -> Json:
    lengths, type, stride = [], variable.type, variable.type.size
    while isinstance(type, ArrayType):
        lengths.append(type.count)
        stride = type.stride
        type = type.element
    cells = math.prod(variable.shape)
    # Shorter rows make larger cells, with room for a thread's number in each.
    is_short = len(variable.shape) == 1 and cells <= 64
    return {
        "name": name,
        "space": variable.space,
        "itemsize": variable.itemsize,
        "cells": cells,
        "columns": columns.get(name, min(cells, 16) if is_short else row_width(variable)),
        "lengths": lengths,
        "cellsPerElement": stride // variable.itemsize,
    }


def _finding(
    record: LaunchRecord, finding: Finding, sides: list[Party], rows: dict[Origin, int]
) -> Json:
    subject = f" on {finding.variable}" if finding.variable else ""
    return {
        "key": finding_key(finding),
        "title": f"{finding.kind}{subject}, {place(finding.origin)}",
        "message": finding.message,
        "variable": finding.variable,
        "cell": faulty_cell(record, finding),
        "parties": [
            {"workgroup": group, "thread": thread, "event": at, "row": rows[origin], "text": text}
            for group, thread, at, origin, text in sides
        ],
    }
