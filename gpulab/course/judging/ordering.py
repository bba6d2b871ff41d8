"""Atomics that lack a barrier.

Atomics never race in WGSL's sense, so the checker lets them be. But clearing a counter or reading
it while other threads may be adding to it gives a result that depends on timing, and a simulator
that runs in lock step always has the lucky timing.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from gpulab.checker import Finding
from gpulab.checker.record import Access, LaunchRecord
from gpulab.wgsl.builtins import COMPARE_EXCHANGE
from gpulab.wgsl.usage import builtins_used


class _Touch(NamedTuple):
    """One thread's part in an access, made after `phase` barriers."""

    access: Access
    group: int
    local: int
    phase: int


def needs_checking(source: str) -> bool:
    """Whether it stores or loads atomics. A compare-exchange loop may do that at any time."""
    used = builtins_used(source)
    return bool(used & {"atomicStore", "atomicLoad"}) and COMPARE_EXCHANGE not in used


def unordered_atomics(launch: LaunchRecord) -> list[Finding]:
    """In a traced launch that has no race, the first store or load that an update may overtake."""
    updates, others = _separate(launch.accesses)
    updaters = defaultdict(list)
    for cell, touch in _touches(launch, updates):
        updaters[cell].append(touch)
    updated = {access.variable for access in updates}
    for cell, touch in _touches(launch, [a for a in others if a.variable in updated]):
        for update in updaters[cell]:
            same_phase = update.phase == touch.phase and update.local != touch.local
            if update.group != touch.group or same_phase:
                return [_finding(launch, touch, update)]
    return []


def _separate(accesses: list[Access]) -> tuple[list[Access], list[Access]]:
    """The updates, each of which the trace has as a load and then a store, and the rest."""
    updates: list[Access] = []
    others: list[Access] = []
    for before, access in zip([None, *accesses], accesses, strict=False):
        loaded = (before.variable, before.origin) if before and not before.is_store else None
        if access.is_store and loaded == (access.variable, access.origin):
            others.pop()
            updates.append(access)
        else:
            others.append(access)
    return updates, others


def _touches(launch: LaunchRecord, accesses: list[Access]) -> Iterator[tuple[tuple, _Touch]]:
    """Each touch with its cell. Every workgroup has its own copy of a workgroup variable."""
    for access in accesses:
        is_private = launch.variables[access.variable].space == "workgroup"
        columns = (access.element, access.group, access.local, access.phase)
        for element, group, local, phase in zip(*(c.tolist() for c in columns), strict=True):
            cell = (access.variable, element, group if is_private else None)
            yield cell, _Touch(access, group, local, phase)


def _finding(launch: LaunchRecord, touch: _Touch, update: _Touch) -> Finding:
    who, other = (launch.grid.invocation(side.group, side.local) for side in (touch, update))
    access, other_origin = touch.access, update.access.origin
    advice = (
        "Put a barrier between them, where every thread reaches it."
        if touch.group == update.group
        else "Workgroups run in any order, so let them only add to it."
    )
    message = (
        f"{str(who).capitalize()} {'sets' if access.is_store else 'reads'} `{access.variable}` on "
        f"line {access.origin.line}, and {other} updates it on line {other_origin.line}. Each "
        f"atomic is safe by itself, but nothing says which comes first. {advice}"
    )
    return Finding(
        "race", message, access.origin, (who, other), access.variable, (), other_origin, launch.name
    )
