"""Atomic operations, applied one invocation after another in the launch's order."""

import operator
from collections.abc import Callable

import numpy as np

from gpulab.checker.memory import Reference
from gpulab.checker.monitor import Monitor
from gpulab.checker.values import Value
from gpulab.wgsl.builtins import COMPARE_EXCHANGE

# From the old value and the call's operands, the new value.
_UPDATES: dict[str, Callable[..., int]] = {
    "atomicAdd": operator.add,
    "atomicAnd": operator.and_,
    COMPARE_EXCHANGE: lambda old, expected, new: new if old == expected else old,
    "atomicExchange": lambda old, new: new,
    "atomicMax": max,
    "atomicMin": min,
    "atomicOr": operator.or_,
    "atomicSub": operator.sub,
    "atomicXor": operator.xor,
}
# The kind of access that each makes, as races.py names them. The rest make an "update".
_KINDS = {"atomicExchange": "exchange", COMPARE_EXCHANGE: "compare-exchange"}


def atomic(
    monitor: Monitor, name: str, place: Reference, operands: list[Value], line: int, peek: bool
) -> Value:
    """What the built-in `name` returns, once every active lane has applied it to `place`.

    `peek` marks an `atomicLoad` whose value may be stale.
    """
    if name == "atomicLoad":
        monitor.access(place, "peek" if peek else "load", line)
        return place.read()

    kind = "store" if name == "atomicStore" else _KINDS.get(name, "update")
    lanes = monitor.access(place, kind, line)
    order = lanes.indices[monitor.journal.in_order(lanes.count)]
    offsets, *given = (x.take(order, mode="clip") for x in (place.offset, *operands))
    words, slots = place.scalars(place.memory.data), place.slots(offsets)
    if name == "atomicStore":
        words[slots] = given[0]  # Of several lanes on one cell, the last wins.
        return None

    monitor.journal.meter.spend(lanes.count // 4)
    held = dict(zip(slots.tolist(), words[slots].tolist(), strict=True))
    update, olds = _UPDATES[name], []
    for slot, *numbers in zip(slots.tolist(), *(x.tolist() for x in given), strict=True):
        olds.append(held[slot])
        held[slot] = update(held[slot], *numbers)
    # Python's integers grow without bound. Going through int64 wraps them as WGSL's would have.
    words[list(held)] = np.array(list(held.values()), np.int64)
    old = np.zeros(monitor.batch.size, words.dtype)
    old[order] = np.array(olds, np.int64)
    return {"old_value": old, "exchanged": old == operands[0]} if name == COMPARE_EXCHANGE else old
