"""Warning of a write to a slice or a transpose that is a copy here, but a view in NumPy."""

from weakref import WeakKeyDictionary, ref

from gpulab.caller import warn
from gpulab.runtime.array import Array, Storage

# For each such copy, the memory that NumPy would have shared.
_originals: WeakKeyDictionary[Storage, ref[Storage]] = WeakKeyDictionary()


def note_copy(result: Array, source: Array) -> None:
    """Remember where a slice or a transpose came from, unless it is a view."""
    if result.storage is not source.storage:
        _originals[result.storage] = _originals.get(source.storage) or ref(source.storage)


def would_be_lost(target: Array) -> bool:
    """Once the original is gone, nobody can be expecting to see the write there."""
    original = _originals.get(target.storage)
    return original is not None and original() is not None


def warn_if_lost(target: Array, writer: str = "This") -> None:
    if would_be_lost(target):
        del _originals[target.storage]  # Once is enough for one copy.
        warn(
            f"{writer} writes to a copy, and the tensor that it came from stays as it was: a "
            "transpose, or a slice with gaps such as c[:, 1], is no view here. To change the "
            "original, assign to it: c[:, 1] = ... If you meant a copy, take .clone() of it."
        )
