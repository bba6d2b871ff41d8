"""How threads share out a row. shaders/common/team.wgsl defines the words."""

import math
from functools import lru_cache
from typing import Any, NamedTuple

from gpulab.ops.limits import WORKGROUP_SIZE, grid, most_threads
from gpulab.rounding import ceil_div
from gpulab.runtime.array import Array
from gpulab.runtime.device import Device
from gpulab.runtime.kernel import Kernel, builtin
from gpulab.wgsl.scalars import WGSL_NAMES

_SOFTWARE_ITEMS = 4  # On a software adapter a large team waits long at barriers.


class Teams(NamedTuple):
    """A team of `team_size` threads for each row of `vectors` vectors."""

    vectors: int
    vector_size: int
    team_size: int
    items: int  # The vectors that each thread keeps in registers, or 0 if they would not fit.
    workgroup_size: int
    subgroups: bool

    @property
    def template_values(self) -> dict[str, Any]:
        """All but the row's length, which is a uniform so that similar rows share a kernel."""
        return {name: value for name, value in self._asdict().items() if name != "vectors"}

    def kernel(self, shader: str, x: Array, total: str = "f32", /, **flags: int) -> Kernel:
        """The shader, or its twin for rows too long for registers. Teams reduce a `total`."""
        return _kernel(self, shader, WGSL_NAMES[x.dtype], total, **flags)

    def grid(self, x: Array, teams: int) -> tuple[int, int]:
        return grid(x, teams, self.workgroup_size // self.team_size)


@lru_cache(maxsize=1024)
def _kernel(teams: Teams, shader: str, scalar: str, total: str, **flags: int) -> Kernel:
    path = shader if teams.items else f"{shader}_long"
    return builtin(path, scalar=scalar, total=total, **teams.template_values, **flags)


@lru_cache(maxsize=1024)
def teams_for(
    device: Device, width: int, workgroup_size: int | None, items_wanted: int, most_items: int
) -> Teams:
    """Teams for rows of `width` values. With a `workgroup_size`, one workgroup takes one row.

    A thread should get `items_wanted` vectors, and can keep `most_items` of them in registers. That
    is 0 for a kernel that reads each vector only once.
    """
    vector_size = 4 if width % 4 == 0 else 1
    vectors = width // vector_size
    if workgroup_size is None:
        if vector_size == 1:  # Single values take fewer registers, and keep fewer bytes in flight.
            items_wanted, most_items = 2 * items_wanted, 2 * most_items
        threads = ceil_div(vectors, _SOFTWARE_ITEMS if device.is_software else items_wanted)
        # A team outgrows the usual workgroup only to hold a long row in its registers.
        largest = most_threads(device) if most_items else WORKGROUP_SIZE
        team_size = min(2 ** math.ceil(math.log2(threads)), largest)
        workgroup_size = max(team_size, WORKGROUP_SIZE)
    else:
        team_size = workgroup_size
    items = ceil_div(vectors, team_size)
    kept = items if items <= most_items else 0
    subgroups = "subgroup" in device.features and team_size > 1 and team_size.bit_count() == 1
    return Teams(vectors, vector_size, team_size, kept, workgroup_size, subgroups)
