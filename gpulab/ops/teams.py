"""How threads share out a row, for the kernels that include shaders/common/team.wgsl."""

from functools import lru_cache
from typing import Any, NamedTuple

from gpulab.ops.limits import WORKGROUP_SIZE, grid, most_threads
from gpulab.rounding import ceil_div
from gpulab.runtime.array import Array
from gpulab.runtime.device import Device
from gpulab.wgsl.scalars import WGSL_NAMES

_SOFTWARE_ITEMS = 4  # On a software adapter a large team waits long at barriers.


class Teams(NamedTuple):
    """A row of `chunks` chunks, of `lanes` values each, for a team of `team` threads."""

    chunks: int
    lanes: int
    team: int
    items: int  # Chunks that each thread keeps in registers, or 0 if they would not fit.
    workgroup_size: int
    subgroups: bool

    def config(self, x: Array) -> dict[str, Any]:
        """The template's values."""
        return {
            "scalar": WGSL_NAMES[x.dtype],
            "lanes": self.lanes,
            "team": self.team,
            "items": self.items,
            "workgroup_size": self.workgroup_size,
            "subgroups": self.subgroups,
        }

    def grid(self, x: Array, teams: int) -> tuple[int, int]:
        return grid(x, teams, self.workgroup_size // self.team)


@lru_cache(maxsize=1024)
def teams_for(
    device: Device, width: int, workgroup_size: int | None, items_wanted: int, most_items: int
) -> Teams:
    """Teams for rows of `width` values. With a `workgroup_size`, one workgroup takes one row.

    A thread should get `items_wanted` chunks, and can keep `most_items` of them in registers. That
    is 0 for a kernel that reads each chunk only once.
    """
    lanes = 4 if width % 4 == 0 else 1
    chunks = width // lanes
    if workgroup_size is None:
        items_wanted = _SOFTWARE_ITEMS if device.is_software else items_wanted
        # A team outgrows the usual workgroup only to hold a long row in its registers.
        largest = most_threads(device) if most_items else WORKGROUP_SIZE
        team = min(_power_of_two(chunks / items_wanted), largest)
        workgroup_size = max(team, WORKGROUP_SIZE)
    else:
        team = workgroup_size
    items = ceil_div(chunks, team)
    subgroups = "subgroup" in device.features and team > 1 and team == _power_of_two(team)
    return Teams(
        chunks, lanes, team, items if items <= most_items else 0, workgroup_size, subgroups
    )


def _power_of_two(least: float) -> int:
    power = 1
    while power < least:
        power *= 2
    return power
