"""Keeps one trial's results away from the next, and the caller's tensors as they were.

A kernel that writes nothing would pass on the right answer that an earlier one left behind, in a
reused tensor or in a pooled buffer. So memory that holds nothing yet is marked as unwritten before
a launch gets it, and memory that holds something is copied first and put back afterwards.
So is the state that lives in Python, which core/undo.py notes.
"""

from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

import numpy as np

from gpulab.core.undo import Journal
from gpulab.perf.compare import Tolerance, parts, unwritten
from gpulab.runtime.arguments import array_of
from gpulab.runtime.array import Array, Storage
from gpulab.runtime.commands import Dispatch
from gpulab.runtime.transfer import copy, download, snapshot, write
from gpulab.wgsl.usage import may_read

# Outputs that held nothing until an earlier trial wrote to them, each with its version after that.
# While the version is the same, what they hold is that trial's answer and not the caller's data.
Leftovers = WeakKeyDictionary[Storage, int]


@dataclass
class _Found:
    """A storage as the trial found it. This must not refer to it, or it would never be freed."""

    dtype: np.dtype
    version: int
    contents: Array | None  # None if it held nothing.
    # The offset and size of each view of it that a kernel writes without reading.
    stored_to: list[tuple[int, int]] = field(default_factory=list)


class Guard:
    """Watches the launches of one trial. Leaving the `with` block undoes their writes."""

    def __init__(self, leftovers: Leftovers, marks_unwritten: bool) -> None:
        self._leftovers, self._marks_unwritten = leftovers, marks_unwritten
        self._found: WeakKeyDictionary[Storage, _Found] = WeakKeyDictionary()
        self._returned: WeakSet[Storage] = WeakSet()
        self._journal = Journal()

    def __enter__(self) -> "Guard":
        self._journal.__enter__()
        return self

    def __exit__(self, *exception: object) -> None:
        self._journal.__exit__()
        self._restore()
        for storage, found in list(self._found.items()):
            if found.contents is None:
                self._leftovers[storage] = storage.version

    def prepare(self, launch: Dispatch) -> None:
        """Call this before each launch."""
        buffers = [b for b in launch.program.interface.buffers if b.name in launch.arrays]
        for buffer in sorted(buffers, key=lambda buffer: buffer.writable):
            array = launch.arrays[buffer.name]
            if not array.size or array.storage in self._found:
                continue
            is_output = buffer.writable and not may_read(launch.source.text, buffer.name)
            is_leftover = self._leftovers.get(array.storage) == array.storage.version
            if buffer.writable and (array.storage.version == 0 or (is_leftover and is_output)):
                self._found[array.storage] = _Found(array.dtype, array.storage.version, None)
                if self._marks_unwritten:
                    _mark(_whole(array.storage, array.dtype))
            elif array.storage.version:
                found = self._remember(array)
                if is_output:
                    found.stored_to.append((array.offset, array.size))

    def suspects(self, result: Any, tolerance: Tolerance) -> list[Array]:
        """The outputs that may have held their values before the call, which then proves nothing.

        They are among the tensors returned, and those that a kernel only stores to.
        """
        returned = [array for part in parts(result) if (array := array_of(part)) and array.size]
        self._returned.update(array.storage for array in returned)
        stored_to = [
            Array(storage, (size,), found.dtype, offset)
            for storage, found in list(self._found.items())
            for offset, size in found.stored_to
        ]
        return [array for array in returned + stored_to if self._is_as_found(array, tolerance)]

    def start_over_without(self, suspects: list[Array]) -> None:
        """Put everything back for a second call, but with these arrays marked as unwritten."""
        for array in suspects:
            if array.storage not in self._found:
                self._remember(array)
        self._journal.undo()
        self._restore()
        for array in suspects:
            _mark(array)

    def start_over(self) -> None:
        """Put everything back, and erase the answer from returned tensors that held nothing."""
        were_empty = [
            _whole(storage, found.dtype)
            for storage, found in list(self._found.items())
            if found.contents is None and storage in self._returned
        ]
        self.start_over_without(were_empty)

    def _is_as_found(self, array: Array, tolerance: Tolerance) -> bool:
        found = self._found.get(array.storage)
        if found is None:  # No launch touched it, so nothing is known.
            return True
        if found.contents is None:
            return False
        before = found.contents.view(array.shape, array.offset)
        return not tolerance.mismatches(download(array), download(before)).any()

    def _remember(self, array: Array) -> _Found:
        contents = snapshot(_whole(array.storage, array.dtype))
        self._found[array.storage] = _Found(array.dtype, array.storage.version, contents)
        return self._found[array.storage]

    def _restore(self) -> None:
        for storage, found in list(self._found.items()):
            if found.contents is not None and storage.version != found.version:
                copy(found.contents, _whole(storage, found.dtype))
                found.version = storage.version


def _whole(storage: Storage, dtype: np.dtype) -> Array:
    return Array(storage, (storage.nbytes // dtype.itemsize,), dtype)


def _mark(array: Array) -> None:
    write(array, unwritten(array.size, array.dtype))
