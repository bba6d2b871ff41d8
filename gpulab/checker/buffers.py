"""Moving a launch's tensors into the simulator and back."""

import copy
from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np

from gpulab.checker.memory import Memory
from gpulab.errors import ArgumentError
from gpulab.runtime.array import Array, Storage
from gpulab.runtime.commands import Dispatch
from gpulab.runtime.transfer import download_all, write
from gpulab.wgsl.layout import Type, fitted
from gpulab.wgsl.syntax import Declaration

# For each allocation that simulated launches have written only in part: its version after the last
# of them, and a flag for each of its bytes, as in `Memory.written`.
PartlyWritten = WeakKeyDictionary[Storage, tuple[int, np.ndarray]]


class Buffers:
    """The arguments of one launch, on the host. `values` may stand in for those of its tensors."""

    def __init__(
        self, launch: Dispatch, partly_written: PartlyWritten, values: Sequence[np.ndarray] = ()
    ) -> None:
        self.constants = launch.constants
        self._launch, self._partly_written = launch, partly_written
        self._memories: dict[str, Memory] = {}
        storages = [array.storage for array in launch.arrays.values()]
        self._flags = {x: None if values else _flags(x, partly_written) for x in storages}
        fetched = values or download_all(list(launch.arrays.values()))
        self._bytes = {
            name: np.frombuffer(data, np.uint8) for name, data in launch.uniforms.items()
        }
        for (name, array), elements in zip(launch.arrays.items(), fetched, strict=True):
            elements = elements.reshape(-1)
            if (written := self._written(array)) is not None:
                # Not whatever the pool left there: results must be the same on every machine.
                unwritten = written[:: array.dtype.itemsize] == 0
                elements[unwritten] = np.nan if array.dtype.kind == "f" else 0
            self._bytes[name] = elements.view(np.uint8)

    def memory(self, variable: Declaration, type: Type) -> Memory:
        """The buffer that is bound to `variable`, which every batch shares."""
        name = variable.name
        if name not in self._memories:
            data, array = self._bytes[name], self._launch.arrays.get(name)
            type = fitted(type, len(data))
            if type.size > len(data):
                raise ArgumentError(
                    f"check: {name} is declared to hold {type.size} bytes, but its tensor has only "
                    f"{len(data)}. Pass a larger tensor, or leave the array's size out."
                )
            memory = Memory(name, variable.space, type, data, writable=variable.writable)
            if array is not None:
                memory.written = self._written(array)
                whole = array.dtype.itemsize == type.narrowest
                memory.shape = array.shape if whole else (len(data) // type.narrowest,)
            self._memories[name] = memory
        return self._memories[name]

    def forget_unwritten(self) -> None:
        """Count the outputs as written: a launch that was stopped has had its finding already."""
        self._flags = dict.fromkeys(self._flags)

    def afresh(self) -> "Buffers":
        """The arguments as they were before this run, which has not been written back."""
        return Buffers(self._launch, self._partly_written)

    def copy(self) -> "Buffers":
        """The arguments as they are here, whatever has happened to the tensors since."""
        other = copy.copy(self)
        other._bytes, other._memories = copy.deepcopy(self._bytes), {}
        other._flags = {storage: copy.copy(flags) for storage, flags in self._flags.items()}
        return other

    def first_difference(self, other: "Buffers") -> tuple[str, int] | None:
        """An output that another run of the launch left otherwise, and its first such element."""
        for name in self._launch.program.outputs:
            dtype = self._launch.arrays[name].dtype
            ours, theirs = self._bytes[name].view(dtype), other._bytes[name].view(dtype)
            differs = (ours != theirs) & ~(np.isnan(ours) & np.isnan(theirs))
            if differs.any():
                return name, int(differs.argmax())
        return None

    def write_back(self) -> None:
        """Put the simulated results in the tensors."""
        for name in self._launch.program.outputs:
            array = self._launch.arrays[name]
            write(array, self._bytes[name].view(array.dtype))
            flags = self._flags[array.storage]
            if flags is not None and not flags.all():
                self._partly_written[array.storage] = (array.storage.version, flags)

    def _written(self, array: Array) -> np.ndarray | None:
        flags, start = self._flags[array.storage], array.offset * array.dtype.itemsize
        return None if flags is None else flags[start : start + array.nbytes]


def _flags(storage: Storage, partly_written: PartlyWritten) -> np.ndarray | None:
    """What has been written of `storage`. After a write that was not simulated, all may have."""
    if storage.version == 0:
        return np.zeros(storage.nbytes, np.uint8)
    version, flags = partly_written.get(storage, (0, np.empty(0)))
    return flags.copy() if version == storage.version else None
