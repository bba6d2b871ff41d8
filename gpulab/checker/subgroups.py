"""Subgroup and quad operations. A subgroup is a run of consecutive invocations of a workgroup."""

from collections.abc import Callable
from functools import partial

import numpy as np

from gpulab.checker.batch import Batch
from gpulab.checker.undefined import Gap
from gpulab.checker.values import concrete
from gpulab.wgsl.scalars import UINT32

_OUTSIDE = Gap(
    "from beyond the end of the subgroup",
    "Use the result only where the other lane exists, and remember that subgroup sizes vary.",
)
_INACTIVE = Gap(
    "from a lane that is not active",
    "A lane that has returned or skipped this branch gives nothing, not 0, and nor does one past "
    "the end of the workgroup. Let every lane make the call, with a neutral value if it has none.",
)
_UNEVEN = Gap(
    "with a second argument that differs between lanes",
    "Use subgroupShuffle, in which each lane names its own source.",
)
_BY_ONE_DISTANCE = ("subgroupShuffleDown", "subgroupShuffleUp", "subgroupShuffleXor")


def _rows(batch: Batch, value: np.ndarray, fill: object) -> np.ndarray:
    return batch.rows(batch.active.pick(concrete(value)), batch.active, batch.subgroup_size, fill)


def _read(batch: Batch, rows: np.ndarray, place: np.ndarray | int) -> np.ndarray:
    """What each lane finds at `place` in the row of its own subgroup."""
    return rows[..., batch.seats(batch.subgroup_size) // batch.subgroup_size, place]


def _own(batch: Batch) -> np.ndarray:
    return batch.local % batch.subgroup_size


def _identity(operation: np.ufunc, dtype: np.dtype) -> object:
    """What an inactive lane adds to a reduction: nothing."""
    if operation.identity is not None:
        return np.array(operation.identity).astype(dtype)
    if dtype.kind == "f":
        return np.nan
    return np.iinfo(dtype).max if operation is np.fmin else np.iinfo(dtype).min


def _scan(operation: np.ufunc, kind: str, batch: Batch, value: np.ndarray) -> np.ndarray:
    dtype = concrete(value).dtype
    identity = _identity(operation, dtype)
    running = operation.accumulate(_rows(batch, value, identity), axis=-1, dtype=dtype)
    own = _own(batch)
    if kind == "Exclusive":
        return np.where(own == 0, identity, _read(batch, running, own - 1))  # type: ignore[call-overload]
    return _read(batch, running, own if kind == "Inclusive" else -1)


def _shuffle(source: Callable, batch: Batch, value: np.ndarray, *by: np.ndarray) -> np.ndarray:
    """WGSL leaves open what a lane gets from outside its subgroup; here it keeps its own value."""
    own = _own(batch)
    place = source(own, *by)
    inside = (place >= 0) & (place < batch.subgroup_size)
    return _read(batch, _rows(batch, value, 0), np.where(inside, place, own))


def shuffle_gaps(name: str, batch: Batch, *by: np.ndarray) -> dict[Gap, np.ndarray]:
    """For each way in which the shuffle `name` can be undefined, a mask of the lanes affected."""
    place = SHUFFLES[name](_own(batch), *by)
    inside = (place >= 0) & (place < batch.subgroup_size)
    is_active = _read(batch, _rows(batch, batch.active.mask, False), np.where(inside, place, 0))
    gaps = {_OUTSIDE: ~inside, _INACTIVE: inside & ~is_active}
    if name in _BY_ONE_DISTANCE and len(by[0]) > 1:
        differs = by[0] != _broadcast_first(batch, by[0])
        gaps[_UNEVEN] = _scan(np.logical_or, "", batch, differs)
    return gaps


def _first_active(batch: Batch) -> np.ndarray:
    return _read(batch, _rows(batch, batch.active.mask, False).argmax(axis=1)[:, None], 0)


def _broadcast_first(batch: Batch, value: np.ndarray) -> np.ndarray:
    return _read(batch, _rows(batch, value, 0), _first_active(batch))


def _ballot(batch: Batch, vote: np.ndarray | None = None) -> np.ndarray:
    votes = _rows(batch, batch.active.mask if vote is None else vote, False)
    bits = np.pad(votes, ((0, 0), (0, 128 - batch.subgroup_size)))
    words = np.packbits(bits, axis=1, bitorder="little").view(UINT32)
    return _read(batch, words.T[..., None], 0)


_REDUCTIONS: dict[str, np.ufunc] = {
    "Add": np.add,
    "All": np.logical_and,
    "And": np.bitwise_and,
    "Any": np.logical_or,
    "Max": np.fmax,
    "Min": np.fmin,
    "Mul": np.multiply,
    "Or": np.bitwise_or,
    "Xor": np.bitwise_xor,
}
# From a lane's own place and the call's other argument, the place that it reads.
SHUFFLES: dict[str, Callable] = {
    "quadBroadcast": lambda own, place: (own & ~3) + place,
    "quadSwapDiagonal": lambda own: own ^ 3,
    "quadSwapX": lambda own: own ^ 1,
    "quadSwapY": lambda own: own ^ 2,
    "subgroupBroadcast": lambda own, place: place,
    "subgroupShuffle": lambda own, place: place,
    "subgroupShuffleDown": np.add,
    "subgroupShuffleUp": np.subtract,
    "subgroupShuffleXor": np.bitwise_xor,
}
# Each takes the batch, then the arguments of the call.
SUBGROUP_BUILTINS: dict[str, Callable[..., np.ndarray]] = {
    **{f"subgroup{name}": partial(_scan, ufunc, "") for name, ufunc in _REDUCTIONS.items()},
    **{
        f"subgroup{kind}{name}": partial(_scan, _REDUCTIONS[name], kind)
        for kind in ("Exclusive", "Inclusive")
        for name in ("Add", "Mul")
    },
    **{name: partial(_shuffle, source) for name, source in SHUFFLES.items()},
    "subgroupBallot": _ballot,
    "subgroupBroadcastFirst": _broadcast_first,
    "subgroupElect": lambda batch: _own(batch) == _first_active(batch),
}
