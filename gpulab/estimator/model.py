"""The model of time: what a launch uses of each resource, over the card's rate for it.

The resources work side by side, so a launch takes as long as the slowest of them.
"""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from gpulab.checker.batch import WARP
from gpulab.estimator.card import Card
from gpulab.rounding import ceil_div
from gpulab.wgsl.template import Origin

# The units behind each resource, with the counts that each must get through. Its units also work
# side by side, so a resource takes as long as its busiest.
UNITS = {
    "memory": [["memory_bytes"]],
    "sectors": [["l1_passes"], ["l2_loads", "l2_stores"]],
    "workgroup memory": [["shared_passes"], ["barriers"]],
    "arithmetic": [["instructions", "loop_iterations", "divisions"], ["special_functions"]],
    "atomics": [["atomic_passes"], ["contended_passes"]],
}
RESOURCES = (*UNITS, "latency", "scheduling")
ARITHMETIC = ("instructions", "loop_iterations", "divisions", "special_functions")
# These are counted by units that each core has for itself. The others serve the whole card.
_IN_A_CORE = {"l1_passes", "shared_passes", "barriers", *ARITHMETIC}

Counts = defaultdict[str, float]


def no_counts() -> Counts:
    return defaultdict(float)


@dataclass
class LineUse:
    """What one line uses: in the whole launch, and on the longest `path` through a workgroup.

    On that path it `runs` so many times. `split_by` is the branch that left its warps part empty.
    """

    total: Counts = field(default_factory=no_counts)
    path: Counts = field(default_factory=no_counts)
    runs: float = 0
    split_by: Origin | None = None


@dataclass
class Use:
    """All that the model knows of a launch. The paths of its `lines` are a mean workgroup's.

    `unevenness` is how many times longer the slowest workgroup's is, and `lifetime` the share of it
    for which the mean warp has not yet finished. `footprint` is the bytes of storage it touches.
    """

    workgroups: int
    workgroup_size: int
    workgroup_bytes: int
    lines: dict[Origin, LineUse] = field(default_factory=lambda: defaultdict(LineUse))
    unevenness: float = 1
    lifetime: float = 1
    footprint: float = 0


class Occupancy(NamedTuple):
    """The `workgroups` that run at once, their `share` of the card's warps, and the `limit`."""

    workgroups: int
    share: float
    limit: str

    def __str__(self) -> str:
        share = f"{self.share:.0%}" if self.share >= 0.01 else "under 1%"
        return share + (f", limited by {self.limit}" if self.share < 1 else "")


def occupancy(use: Use, card: Card, lifetime: float = 1) -> Occupancy:
    """A core takes workgroups until it runs out of threads, of slots or of workgroup memory.

    Warps with a shorter `lifetime` than their workgroup's make room for further workgroups.
    """
    sizes, warps = card.sizes, ceil_div(use.workgroup_size, WARP)
    per_core = {
        "the workgroup's size": min(
            sizes["threads_per_core"] // (warps * WARP * lifetime), sizes["workgroups_per_core"]
        ),
        "workgroup memory": sizes["workgroup_bytes_per_core"] // max(use.workgroup_bytes, 1),
    }
    room = {limit: int(max(count, 1) * sizes["cores"]) for limit, count in per_core.items()}
    room["the number of workgroups"] = use.workgroups
    limit = min(room, key=lambda limit: room[limit])
    share = room[limit] * warps * WARP / (sizes["threads_per_core"] * sizes["cores"])
    return Occupancy(room[limit], share, limit)


def delay(kind: str, card: Card) -> float:
    """The seconds by which one of a count holds up its own warp."""
    if kind in ("l1_passes", "shared_passes"):
        return card.sizes["cores"] / card.rates[kind]
    if kind == "overlapped":  # Instructions that run while another is waited for.
        return -card.latencies["instructions"]
    return card.latencies.get(kind, 0)


def path_seconds(line: LineUse, card: Card) -> float:
    return sum(count * delay(kind, card) for kind, count in line.path.items())


def times(use: Use, card: Card) -> dict[str, float]:
    """The seconds that each resource needs for a launch."""
    cores = card.sizes["cores"]
    # A workgroup runs on one core, so a few workgroups leave most of the cores idle.
    crowding = math.ceil(use.workgroups / cores) * cores / use.workgroups

    def seconds(kind: str) -> float:
        count = sum(line.total[kind] for line in use.lines.values())
        return count / card.rates[kind] * (crowding if kind in _IN_A_CORE else 1)

    found = {name: max(sum(map(seconds, unit)) for unit in units) for name, units in UNITS.items()}
    # The resident workgroups wait together, and the next wave starts as they finish.
    waves = math.ceil(use.workgroups / occupancy(use, card, use.lifetime).workgroups)
    path = sum(path_seconds(line, card) for line in use.lines.values())
    found["latency"] = waves * card.latencies["workgroups"] + max(waves, use.unevenness) * path
    found["scheduling"] = use.workgroups / card.rates["workgroups"]
    return {resource: float(seconds) for resource, seconds in found.items()}


def duration(use: Use, card: Card) -> float:
    """The seconds that a launch takes."""
    return card.latencies["launch"] + max(times(use, card).values())
