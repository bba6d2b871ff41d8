"""The invocations that are simulated together: some whole workgroups, one lane for each."""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass

import numpy as np

from gpulab.rounding import round_up
from gpulab.wgsl.scalars import UINT32

WARP = 32
Triple = tuple[int, int, int]


def _coordinates(index: np.ndarray, extent: Triple) -> np.ndarray:
    """The (x, y, z) of each index, with x varying fastest."""
    return np.array(np.unravel_index(index, extent, order="F"), UINT32)


@dataclass(frozen=True)
class Invocation:
    """One thread of a launch: its `workgroup_id` and its `local_invocation_id`.

    Axes along which the launch has size 1 are left off the end of each.
    """

    workgroup: tuple[int, ...]
    local: tuple[int, ...]

    def __str__(self) -> str:
        local, workgroup = (
            ids[0] if len(ids) == 1 else ids for ids in (self.local, self.workgroup)
        )
        return f"thread {local} of workgroup {workgroup}"


@dataclass(frozen=True)
class Grid:
    """The shape of a launch."""

    workgroups: Triple
    workgroup_size: Triple

    @property
    def groups(self) -> int:
        """How many workgroups there are."""
        return math.prod(self.workgroups)

    @property
    def group_size(self) -> int:
        """How many invocations each has."""
        return math.prod(self.workgroup_size)

    def indices(self, invocation: Invocation) -> tuple[int, int]:
        """The number of an invocation's workgroup, and its `local_invocation_index`."""

        def index(ids: tuple[int, ...], extent: Triple) -> int:
            return int(np.ravel_multi_index(ids, extent[: len(ids)], order="F"))

        group = index(invocation.workgroup, self.workgroups)
        return group, index(invocation.local, self.workgroup_size)

    def invocation(self, group: int, local: int) -> Invocation:
        """The invocation with `local_invocation_index` `local` in the `group`th workgroup."""

        def ids(index: int, extent: Triple) -> tuple[int, ...]:
            axes = 3 if extent[2] > 1 else 2 if extent[1] > 1 else 1
            return tuple(_coordinates(np.array(index), extent)[:axes].tolist())

        return Invocation(ids(group, self.workgroups), ids(local, self.workgroup_size))


class Lanes:
    """Some of a batch's invocations. It is false if there are none."""

    def __init__(self, mask: np.ndarray) -> None:
        self.mask = mask
        self.count = int(np.count_nonzero(mask))

    def __bool__(self) -> bool:
        return self.count > 0

    def __or__(self, other: Lanes) -> Lanes:
        return Lanes(self.mask | other.mask) if self and other else self or other

    def where(self, condition: np.ndarray) -> Lanes:
        """Those of these lanes for which `condition` holds."""
        if len(condition) == 1:
            return self if condition[0] else Lanes(np.zeros(len(self.mask), bool))
        fewer = Lanes(self.mask & condition)
        return fewer if fewer.count < self.count else self

    def without(self, other: Lanes) -> Lanes:
        """Those of these lanes that are not in `other`."""
        return self.where(~other.mask) if other else self

    @functools.cached_property
    def indices(self) -> np.ndarray:
        """The numbers of these lanes, in order."""
        return np.flatnonzero(self.mask)

    def pick(self, value: np.ndarray) -> np.ndarray:
        """What these lanes hold of `value`, with one entry for each."""
        if value.shape[-1] == self.count:
            return value
        if value.shape[-1] == 1:
            return value.repeat(self.count, axis=-1)
        return value.take(self.indices, axis=-1)


class Batch:
    """`groups` workgroups, from the `first` in the launch's `schedule` of workgroup numbers.

    `active` holds the lanes now running.
    """

    def __init__(
        self, grid: Grid, schedule: np.ndarray, first: int, groups: int, subgroup_size: int
    ) -> None:
        self.grid, self.schedule, self.first, self.groups = grid, schedule, first, groups
        self.numbers = schedule[first : first + groups]
        self.subgroup_size = subgroup_size
        self.size = groups * grid.group_size
        self.group, self.local = np.divmod(np.arange(self.size), grid.group_size)
        self.everyone = self.active = Lanes(np.ones(self.size, bool))
        self.nobody = Lanes(np.zeros(self.size, bool))
        self._seats: dict[int, np.ndarray] = {}

    def invocation(self, lane: int) -> Invocation:
        """The invocation that `lane` simulates."""
        return self.grid.invocation(self.numbers[self.group[lane]], self.local[lane])

    def seats(self, width: int) -> np.ndarray:
        """Each lane's place when every workgroup is padded to whole rows of `width` lanes."""
        if width not in self._seats:
            self._seats[width] = self.group * round_up(self.grid.group_size, width) + self.local
        return self._seats[width]

    def rows(self, picked: np.ndarray, lanes: Lanes, width: int, fill: object) -> np.ndarray:
        """What `lanes` hold, with a row for each warp or subgroup and `fill` in empty places."""
        places = self.groups * round_up(self.grid.group_size, width)
        if lanes.count < places:
            seated = np.full((*picked.shape[:-1], places), fill, picked.dtype)
            seated[..., lanes.pick(self.seats(width))] = picked
            picked = seated
        return picked.reshape(*picked.shape[:-1], -1, width)

    def warps(self, lanes: Lanes) -> np.ndarray:
        """A mask of the warps that have any of `lanes`, with a row for each workgroup."""
        seated = self.rows(lanes.mask, self.everyone, WARP, False)
        return np.packbits(seated).view(UINT32).reshape(self.groups, -1) != 0  # A word is a warp.

    def builtin(self, name: str) -> np.ndarray | None:
        """The value of `@builtin(name)`, or None if a compute shader has no such input."""
        grid, width = self.grid, self.subgroup_size
        workgroup = _coordinates(self.numbers[self.group], grid.workgroups)
        local = _coordinates(self.local, grid.workgroup_size)
        value = {
            "global_invocation_id": workgroup * np.array(grid.workgroup_size)[:, None] + local,
            "local_invocation_id": local,
            "local_invocation_index": self.local,
            "num_subgroups": [round_up(grid.group_size, width) // width],
            "num_workgroups": [[count] for count in grid.workgroups],
            "subgroup_id": self.local // width,
            "subgroup_invocation_id": self.local % width,
            "subgroup_size": [width],
            "workgroup_id": workgroup,
        }.get(name)
        return None if value is None else np.array(value, UINT32)
