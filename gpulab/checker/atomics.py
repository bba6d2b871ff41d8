"""Atomic operations, applied one invocation after another."""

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


def atomic(
    monitor: Monitor, name: str, place: Reference, operands: list[Value], line: int
) -> Value:
    """What the built-in `name` returns, once every active lane has applied it to `place`."""
    if name == "atomicStore":
        return place.write(monitor.access(place, "atomic write", line), operands[0])
    monitor.access(place, "atomic read", line)
    if name == "atomicLoad":
        return place.read()

    lanes = monitor.access(place, "atomic write", line)
    monitor.journal.meter.spend(lanes.count // 4)
    words = place.scalars(place.memory.data)
    slots = place.slots(lanes.pick(place.offset))
    held = dict(zip(slots.tolist(), words[slots].tolist(), strict=True))
    update, olds = _UPDATES[name], []
    for slot, *given in zip(
        slots.tolist(), *(lanes.pick(x).tolist() for x in operands), strict=True
    ):
        olds.append(held[slot])
        held[slot] = update(held[slot], *given)
    # Python's integers grow without bound. Going through int64 wraps them as WGSL's would have.
    words[list(held)] = np.array(list(held.values()), np.int64)
    old = np.zeros(monitor.batch.size, words.dtype)
    old[lanes.indices] = np.array(olds, np.int64)
    return {"old_value": old, "exchanged": old == operands[0]} if name == COMPARE_EXCHANGE else old
