"""A recording made quick to run.

Most launches use only weights and temporaries. The plan owns memory for those temporaries, so such
a launch is the same in every replay, and goes straight to the queue. One that also uses arguments
or results needs only their buffers filled in. The rest are carried out like any other command.
"""

import math
import threading
from collections.abc import Sequence
from typing import Any, NamedTuple

from gpulab.drivers.budgets import MIB
from gpulab.replay.recording import LiveCall, Recording, Step, View, refusal, with_arrays
from gpulab.runtime.array import Array, Storage
from gpulab.runtime.commands import Copy, Dispatch
from gpulab.runtime.encoder import Encoder
from gpulab.runtime.execute import execute

# A launch that binds fewer bytes than this takes a fast GPU less time than it takes the host.
_LIGHT_LAUNCH_BYTES = 8 * MIB


class _Ready(NamedTuple):
    """Launches in a row that are the same in every replay, as arguments for the encoder."""

    device: Any
    launches: list[tuple]


class _Varying(NamedTuple):
    """A step whose memory is known only during a replay, and the slots that it is last to use."""

    step: Step
    finished: list[int]
    ranges: list[Any] | None = None  # If only whole slots vary: each buffer's range, or its view.


class Plan:
    """Replays one recording. Its memory is counted like any tensor's, and freed with it."""

    def __init__(self, recording: Recording) -> None:
        self._slots, self._results = recording.slots, recording.results
        self._outside = {n: slot.outside for n, slot in enumerate(self._slots) if slot.outside}
        varying = _varying_slots(recording)
        last_use = {slot: at for at, step in enumerate(recording.steps) for slot in step.slots}
        last_use |= {view.slot: len(recording.steps) for view in recording.results}
        self._scratch = _scratch_memory(recording, varying)
        self._lightly_used = _lightly_used_devices(recording)
        self._lock = threading.RLock()  # Two replays at once would share that memory.

        fixed = self._fixed_storages()
        self._parts: list[_Ready | _Varying] = []
        self._written: set[int] = set()  # Of the outside slots, by ready launches.
        for at, step in enumerate(recording.steps):
            is_direct = isinstance(step.command, Dispatch) and not step.is_staged
            ranges = self._ranges(step.command, fixed) if is_direct else None
            if ranges is not None and varying.isdisjoint(step.slots):
                self._add_ready(step.command, ranges)
            else:
                finished = [slot for slot in set(step.slots) if last_use[slot] == at]
                self._parts.append(_Varying(step, finished, ranges))

    def run(self, arguments: Sequence[Array]) -> list[Array] | None:
        """Replay, and return the results. None means that a tensor which it used is gone."""
        storages = self._fixed_storages()
        if None in storages.values():
            return None
        for slot in self._written:
            storages[slot].version += 1
        # Each slot's memory, as an array that starts where the slot does.
        memory = dict(enumerate(arguments))
        # An argument that is part of a tensor, or that has a second name here, may need staging.
        whole = {x.storage for x in arguments if x.whole_range}
        can_bind = len(whole) == len(arguments) and whole.isdisjoint(storages.values())

        def array(view: View) -> Array:
            if view.slot in storages:
                return Array(storages[view.slot], view.shape, view.dtype, view.offset)
            base = self._base(memory, view)
            return Array(base.storage, view.shape, view.dtype, base.offset + view.offset)

        with self._lock:
            for device in self._lightly_used:
                device.queue.skip_short_batches()
            for part in self._parts:
                if isinstance(part, _Ready):
                    part.device.queue.extend(part.launches)
                    continue
                command = part.step.command
                if can_bind and part.ranges is not None:
                    self._launch_with(memory, command, part.ranges)
                elif isinstance(command, LiveCall):
                    _call_again(with_arrays(command, array), part.step, memory)
                else:
                    execute(with_arrays(command, array))
                for slot in part.finished:  # So that the pool can reuse their memory.
                    memory.pop(slot, None)
        return [array(view) for view in self._results]

    def _base(self, memory: dict[int, Array], view: View) -> Array:
        """The start of a varying slot's memory, which is allocated when it is first wanted."""
        if view.slot not in memory:
            slot = self._slots[view.slot]
            memory[view.slot] = Array(Storage(slot.device, slot.nbytes), (), view.dtype)
        return memory[view.slot]

    def _launch_with(self, memory: dict[int, Array], launch: Any, ranges: list[Any]) -> None:
        program, grid, uniforms = launch.program, launch.workgroups, [*launch.uniforms.values()]
        bound = [self._base(memory, x).storage.byte_range if type(x) is View else x for x in ranges]
        for name in program.outputs:
            if written := memory.get(launch.arrays[name].slot):
                written.storage.version += 1
        program.device.queue.add(Encoder.dispatch, program.pipeline, tuple(bound), uniforms, grid)

    def _fixed_storages(self) -> dict[int, Any]:
        return self._scratch | {slot: outside() for slot, outside in self._outside.items()}

    def _ranges(self, launch: Any, fixed: dict[int, Storage]) -> list[Any] | None:
        """What a launch binds: ranges, and views of whole slots. None if it binds anything else."""
        ranges: list[Any] = []
        for view in (launch.arrays[buffer.name] for buffer in launch.program.buffers):
            slot, nbytes = self._slots[view.slot], math.prod(view.shape) * view.dtype.itemsize
            if view.slot in fixed:
                array = Array(fixed[view.slot], view.shape, view.dtype, view.offset)
                ranges.append(array.word_range())
            elif slot.origin in ("argument", "temporary") and nbytes == slot.nbytes:
                ranges.append(view)
            else:
                return None
        written = {launch.arrays[name].slot for name in launch.program.outputs}
        self._written |= written & self._outside.keys()
        return ranges

    def _add_ready(self, launch: Any, ranges: list[Any]) -> None:
        program = launch.program
        last = self._parts[-1] if self._parts else None
        if not (isinstance(last, _Ready) and last.device is program.device):
            self._parts.append(last := _Ready(program.device, []))
        uniforms = [*launch.uniforms.values()]
        last.launches.append(
            (Encoder.dispatch, (program.pipeline, tuple(ranges), uniforms, launch.workgroups))
        )


def _lightly_used_devices(recording: Recording) -> set[Any]:
    """The devices whose launches are so light that starting them early would gain nothing."""
    launches = [step.command for step in recording.steps if isinstance(step.command, Dispatch)]
    views = (view for launch in launches for view in launch.arrays.values())
    nbytes = sum(math.prod(view.shape) * view.dtype.itemsize for view in views)
    is_light = nbytes < _LIGHT_LAUNCH_BYTES * len(launches)
    return {launch.program.device for launch in launches if is_light}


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


def _scratch_memory(recording: Recording, varying: set[int]) -> dict[int, Storage]:
    """Memory for the temporaries, of which those that are never alive together may share.

    The largest go first, so that the smaller ones fill the times at which their memory is idle.
    """
    lives: dict[int, int] = {}  # For each slot, a bit for every step from its first to its last.
    for at, step in enumerate(recording.steps):
        for number in step.slots:
            if number not in varying and recording.slots[number].origin == "temporary":
                life = lives.get(number, 1 << at)
                lives[number] = (2 << at) - (life & -life)  # From its lowest bit up to this one.
    storages: dict[int, Storage] = {}
    busy: dict[Storage, int] = {}
    for number in sorted(lives, key=lambda n: -recording.slots[n].nbytes):
        slot, life = recording.slots[number], lives[number]
        idle = (x for x in reversed(busy) if not busy[x] & life and x.device is slot.device)
        storage = storages[number] = next(idle, None) or Storage(slot.device, slot.nbytes)
        busy[storage] = busy.get(storage, 0) | life
    return storages
