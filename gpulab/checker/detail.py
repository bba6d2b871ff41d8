"""The details of an access to memory that only a model of time needs."""

import numpy as np

from gpulab.checker import traffic
from gpulab.checker.batch import Batch, Lanes
from gpulab.checker.memory import Reference
from gpulab.checker.work import Detail
from gpulab.wgsl.template import Origin


def add_access(detail: Detail, batch: Batch, place: Reference, lanes: Lanes, stores: bool) -> None:
    """Count a load or a store by `lanes`."""
    warps = int(np.count_nonzero(batch.warps(lanes)))
    if place.memory.space == "workgroup":
        detail.shared_accesses += warps
        return
    offsets, size = lanes.pick(place.offset), place.type.size
    sectors = traffic.sectors(batch, lanes, offsets)
    used = size * traffic.addresses(batch, lanes, offsets // place.type.narrowest)
    detail.global_accesses += warps
    if stores:
        detail.store_sectors += sectors
        detail.store_bytes += used
    else:
        detail.load_sectors += sectors
        detail.load_bytes += used


def add_atomic(detail: Detail, batch: Batch, place: Reference, lanes: Lanes, at: Origin) -> None:
    """Count how the atomic updates of `lanes` contend, with each other and with earlier ones."""
    memory, cells = place.memory, place.slots(lanes.pick(place.offset))
    if at not in memory.updates:
        memory.updates[at] = np.zeros(len(memory.data) // 4, np.int32)
    updates = memory.updates[at]
    np.add.at(updates, cells, np.int32(1))
    worst = int(updates[cells].max())
    detail.atomic_conflicts += traffic.atomic_conflicts(batch, lanes, cells)
    if memory.space == "storage":
        detail.global_atomics += lanes.count
        detail.global_contention = max(detail.global_contention, worst)
    else:
        detail.shared_atomics += lanes.count
        detail.shared_contention = max(detail.shared_contention, worst)
