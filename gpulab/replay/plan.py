"""A recording made quick to run.

Most launches use only weights and temporaries. The plan owns memory for those temporaries, so such
a launch is the same in every replay, and goes straight to the queue. The rest use memory that
differs from call to call, and are carried out like any other command.
"""

import bisect
import threading
from collections.abc import Sequence
from typing import Any, NamedTuple

from gpulab.replay.recording import LiveCall, Recording, Step, View, refusal, with_arrays
from gpulab.runtime.array import Array, Storage
from gpulab.runtime.commands import Copy, Dispatch
from gpulab.runtime.encoder import Encoder
from gpulab.runtime.execute import execute


class _Ready(NamedTuple):
    """Launches in a row that are the same in every replay, as arguments for the encoder."""

    device: Any
    launches: list[tuple]


class _Varying(NamedTuple):
    """A step whose memory is known only during a replay, and the slots that it is last to use."""

    step: Step
    finished: list[int]


class Plan:
    """Replays one recording. Its memory is counted like any tensor's, and freed with it."""

    def __init__(self, recording: Recording) -> None:
        self._slots, self._results = recording.slots, recording.results
        self._outside = {n: slot.outside for n, slot in enumerate(self._slots) if slot.outside}
        varying = _varying_slots(recording)
        last_use = {slot: at for at, step in enumerate(recording.steps) for slot in step.slots}
        last_use |= {view.slot: len(recording.steps) for view in recording.results}
        self._scratch = _scratch_memory(recording, varying, last_use)
        self._lock = threading.RLock()  # Two replays at once would share that memory.

        fixed = self._fixed_storages()
        self._parts: list[_Ready | _Varying] = []
        self._written: set[int] = set()  # Of the outside slots, by ready launches.
        for at, step in enumerate(recording.steps):
            is_direct = isinstance(step.command, Dispatch) and not step.is_staged
            if is_direct and varying.isdisjoint(step.slots):
                self._add_ready(step.command, fixed)
            else:
                finished = [slot for slot in set(step.slots) if last_use[slot] == at]
                self._parts.append(_Varying(step, finished))

    def run(self, arguments: Sequence[Array]) -> list[Array] | None:
        """Replay, and return the results. None means that a tensor which it used is gone."""
        storages = self._fixed_storages()
        if None in storages.values():
            return None
        for slot in self._written:
            storages[slot].version += 1
        # Each slot's memory, as an array that starts where the slot does.
        memory = dict(enumerate(arguments))

        def array(view: View) -> Array:
            if view.slot in storages:
                return Array(storages[view.slot], view.shape, view.dtype, view.offset)
            if view.slot not in memory:
                slot = self._slots[view.slot]
                memory[view.slot] = Array(Storage(slot.device, slot.nbytes), (), view.dtype)
            base = memory[view.slot]
            return Array(base.storage, view.shape, view.dtype, base.offset + view.offset)

        with self._lock:
            for part in self._parts:
                if isinstance(part, _Ready):
                    part.device.queue.extend(part.launches)
                    continue
                command = with_arrays(part.step.command, array)
                if isinstance(command, LiveCall):
                    _call_again(command, part.step, memory)
                else:
                    execute(command)
                del command  # With the slots below, so that the pool can reuse their memory.
                for slot in part.finished:
                    memory.pop(slot, None)
        return [array(view) for view in self._results]

    def _fixed_storages(self) -> dict[int, Any]:
        return self._scratch | {slot: outside() for slot, outside in self._outside.items()}

    def _add_ready(self, launch: Any, fixed: dict[int, Storage]) -> None:
        program, views = launch.program, launch.arrays
        ranges = tuple(
            Array(fixed[view.slot], view.shape, view.dtype, view.offset).word_range()
            for view in (views[buffer.name] for buffer in program.buffers)
        )
        self._written |= {views[name].slot for name in program.outputs} & self._outside.keys()
        last = self._parts[-1] if self._parts else None
        if not (isinstance(last, _Ready) and last.device is program.device):
            self._parts.append(last := _Ready(program.device, []))
        uniforms = [*launch.uniforms.values()]
        last.launches.append(
            (Encoder.dispatch, (program.pipeline, ranges, uniforms, launch.workgroups))
        )


def _call_again(call: LiveCall, step: Step, memory: dict[int, Array]) -> None:
    result = call.fn(*call.arguments)
    if (result is None) != (call.result is None):
        found = "none" if result is None else "one"
        raise refusal(
            step.line,
            f"looks for a gradient and now finds {found}, unlike when it was recorded. Call "
            "backward() inside the captured function too, or before every call of it.",
        )
    if call.result is not None:
        memory[call.result.slot] = Array(
            result.storage, (), result.dtype, result.offset - call.result.offset
        )


def _varying_slots(recording: Recording) -> set[int]:
    """The slots that launches cannot be made ready for.

    Arguments and results are other memory in each call. And only a launch or a copy can do with
    memory that is larger than it needs, or whose writes were counted before the replay began.
    """
    slots = {n for n, slot in enumerate(recording.slots) if slot.origin in ("argument", "live")}
    slots.update(view.slot for view in recording.results)
    others = (step for step in recording.steps if not isinstance(step.command, Dispatch | Copy))
    return slots.union(*(step.slots for step in others))


def _scratch_memory(
    recording: Recording, varying: set[int], last_use: dict[int, int]
) -> dict[int, Storage]:
    """Memory for the temporaries. After its last use, the smallest that fits serves the next."""
    storages: dict[int, Storage] = {}
    free: dict[Any, list[Storage]] = {slot.device: [] for slot in recording.slots}
    for at, step in enumerate(recording.steps):
        numbers = [n for n in dict.fromkeys(step.slots) if n not in varying]
        numbers = [n for n in numbers if recording.slots[n].origin == "temporary"]
        for number in numbers:
            if number not in storages:
                slot = recording.slots[number]
                storages[number] = _take(free[slot.device], slot.device, slot.nbytes)
        for number in numbers:
            if last_use[number] == at:
                bisect.insort(free[storages[number].device], storages[number], key=_size)
    return storages


def _take(free: list[Storage], device: Any, nbytes: int) -> Storage:
    """A small tensor that lives long must not take large memory, so at most twice its size."""
    place = bisect.bisect_left(free, nbytes, key=_size)
    if place < len(free) and free[place].nbytes <= 2 * nbytes:
        return free.pop(place)
    return Storage(device, nbytes)


def _size(storage: Storage) -> int:
    return storage.nbytes
