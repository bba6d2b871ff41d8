"""Every load, store and barrier of a batch passes through here, to be checked and counted."""

from collections.abc import Callable

import numpy as np

from gpulab.checker import findings, traffic, values
from gpulab.checker.batch import Batch, Lanes
from gpulab.checker.builtins import BUILTINS
from gpulab.checker.findings import Finding, Party
from gpulab.checker.journal import Journal
from gpulab.checker.memory import Component, Memory, Place, Reference, Register
from gpulab.checker.races import Race, RaceDetector
from gpulab.checker.record import Access, Barrier, Printed, Variable
from gpulab.checker.repeats import RecentLoads
from gpulab.checker.tally import Tally
from gpulab.checker.values import Value
from gpulab.errors import LimitError
from gpulab.wgsl.layout import ArrayType, Numeric, StructType, Type
from gpulab.wgsl.template import Origin

MAX_PRINTED = 4096
MAX_TRACED = 2_000_000

# For each kind of access, whether each of its parts is a store. An atomic update has two parts.
_PARTS = {
    **dict.fromkeys(("read", "load", "peek"), (False,)),
    **dict.fromkeys(("write", "store"), (True,)),
    **dict.fromkeys(("update", "exchange", "compare-exchange"), (False, True)),
}


class Monitor:
    """Carries out the memory operations of `batch`'s active lanes.

    While `watching` is false, as it is for a print, they leave no finding and no count.
    `in_select` is true while a value is computed only for a `select` to choose from.
    """

    def __init__(self, batch: Batch, journal: Journal, tally: Tally) -> None:
        self.batch, self.journal = batch, journal
        self.watching, self.in_select = True, False
        self.tally, self.recent_loads = tally, RecentLoads()
        self._races = {space: RaceDetector(batch) for space in ("workgroup", "storage")}
        self._phase = np.zeros(batch.groups, np.int32)
        # To name a barrier of the wrong kind: the line of each workgroup's latest barrier, and the
        # phases at which each variable last saw each kind of access from each line.
        self._barrier_lines = np.zeros(batch.groups, np.int32)
        self._accessed: dict[tuple[Memory, str, int], np.ndarray] = {}

    def load(self, place: Place, line: int) -> Value:
        """The value at `place`."""
        if isinstance(place, Register):
            if place.unwritten is not None:
                self._check_register(place, place.unwritten, line)
            return place.value
        if isinstance(place, Component):
            register, index = place.register, place.index
            if register.unwritten is not None:
                self._check_register(register, values.element(register.unwritten, index), line)
            return values.element(register.value, index)
        type = place.type
        if isinstance(type, StructType):
            return {name: self.load(place.member(name), line) for name in type.members}
        if isinstance(type, ArrayType) or len(type.shape) == 2:
            parts = [self.load(place.element(index), line) for index in range(type.count)]
            return parts if isinstance(type, ArrayType) else values.stack(parts)
        self.access(place, "read", line)
        return place.read()

    def store(self, place: Place, value: Value, line: int) -> None:
        """Put `value` at `place`."""
        if isinstance(place, Register):
            place.write(self.batch.active, value)
        elif isinstance(place, Component):
            place.register.write(self.batch.active, value, place.index)
        elif isinstance(value, dict):
            for name, part in value.items():
                self.store(place.member(name), part, line)
        elif isinstance(value, list) or value.ndim == 3:
            for index, part in enumerate(value):
                self.store(place.element(index), part, line)
        else:
            place.write(self.access(place, "write", line), value)

    def access(self, place: Reference, kind: str, line: int) -> Lanes:
        """Check and count one access to a scalar or a vector. Returns the lanes that make it."""
        memory, lanes, parts = place.memory, self.batch.active, _PARTS[kind]
        shared = memory.space in self._races
        self.journal.meter.spend(len(parts) * ((40 if shared else 8) + self.batch.size // 128))
        if shared and self.watching:
            self.tally.execute(line)
        if place.valid is not None:
            lanes = lanes.where(place.valid)
        if not (self.watching and lanes and (shared or memory.written is not None)):
            return lanes
        offsets = lanes.pick(place.offset)
        if memory.written is not None:
            for is_store in parts:
                self._check_written(place, is_store, lanes, offsets, line)
        if shared:
            self._count(place, kind, lanes, offsets, line)
            if memory.writable:
                self._check_races(place, kind, lanes, line)
            if self.journal.options.trace:
                for is_store in parts:
                    self._trace(place, is_store, lanes, line)
        return lanes

    def bounded(
        self, index: np.ndarray, count: int, variable: str, whole: Reference | None, line: int
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """`index` made safe for the `count` elements of `whole`, and a `valid` mask if needed."""
        index = index.astype(np.int64)
        inside = index.view(np.uint64) < count  # Seen so, a negative index is huge.
        if inside.all():
            return index, None
        strays = self.batch.active.where(~inside)
        if strays and self.watching:

            def first() -> Finding:
                lane = strays.indices[0]
                path = (
                    whole.memory.path_to(strays.pick(whole.offset)[0], whole.type) if whole else []
                )
                who, origin = self.batch.invocation(lane), self.journal.origin(line)
                asked = values.of_lane(index, lane)
                return findings.out_of_bounds(variable, path, asked, count, who, origin)

            self._found("out-of-bounds", variable, [line], strays.count, first)
        return np.where(inside, index, 0), inside if strays else None

    def barrier(self, space: str, line: int) -> None:
        """Pass a barrier that orders the memory in `space`."""
        batch, size = self.batch, self.batch.grid.group_size
        self.journal.meter.spend(10)
        present = batch.active.mask.reshape(batch.groups, size)
        arrived = present.sum(axis=1)
        passed = arrived > 0
        if len(split := np.flatnonzero(passed & (arrived < size))):

            def first() -> Finding:
                group = split[0]
                here = batch.invocation(group * size + present[group].argmax())
                absent = batch.invocation(group * size + present[group].argmin())
                origin = self.journal.origin(line)
                return findings.barrier_divergence(arrived[group], size, here, absent, origin)

            self.journal.found("barrier-divergence", "", [line], len(split), first)
        if self.journal.options.trace:
            origin = self.journal.origin(line)
            self.journal.record.events.append(Barrier(origin, batch.numbers, present))
        # A split barrier still orders memory, so that one fault makes one finding.
        self._races[space].barrier(passed.repeat(size))
        self._phase = self._phase + passed  # A new array, since `_accessed` holds the old ones.
        self._barrier_lines[passed] = line
        self.recent_loads.forget()
        self.tally.execute(line)
        self.tally.barrier(passed)
        self._counts(line).barriers += int(passed.sum())

    def print(self, printed: dict[str, Value], line: int) -> None:
        """Keep what each active lane holds of the values in `printed`."""
        record, origin = self.journal.record, self.journal.origin(line)
        record.print_count += self.batch.active.count
        steps = sum(values.type_of(value).size for value in printed.values()) // 4
        for lane in self.batch.active.indices[: MAX_PRINTED - len(record.printed)]:
            self.journal.meter.spend(steps)
            held = {label: values.of_lane(value, lane) for label, value in printed.items()}
            record.printed.append(Printed(origin, self.batch.invocation(lane), held))

    def _found(
        self, kind: str, variable: str, lines: list[int], count: int, first: Callable[[], Finding]
    ) -> None:
        """Report a faulty access."""

        def explained() -> Finding:
            finding = first()
            finding.message += findings.SELECT_NOTE if self.in_select else ""
            return finding

        self.journal.found(kind, variable, lines, count, explained)

    def _counts(self, line: int) -> traffic.Counts:
        return self.journal.record.counts_by_line[self.journal.origin(line)]

    def _count(
        self, place: Reference, kind: str, lanes: Lanes, offsets: np.ndarray, line: int
    ) -> None:
        assert isinstance(place.type, Numeric)
        memory, parts, scalars = place.memory, _PARTS[kind], lanes.count * place.type.count
        if in_storage := memory.space == "storage":
            passes = traffic.sectors(self.batch, lanes, offsets)
        else:
            within = offsets - lanes.pick(self.batch.group) * memory.type.size
            passes = traffic.bank_conflicts(self.batch, lanes, within, place.type.align)
        for is_store in parts:
            traffic.add_access(self._counts(line), in_storage, is_store, scalars, passes)

        if kind != "read":
            self.recent_loads.forget(memory)
        elif self.recent_loads.repeats(place, lanes):
            traffic.add_access(self.journal.record.repeated, in_storage, False, scalars, passes)
        if in_storage and parts[-1]:
            self.tally.store(lanes)

    def _check_races(self, place: Reference, kind: str, lanes: Lanes, line: int) -> None:
        # A store to one component may rewrite the others, so a whole vector is one cell.
        memory, whole = place.memory, place.vector or place
        offsets, unit = lanes.pick(whole.offset), memory.type.narrowest
        races = self._races[memory.space].access(
            memory.shadow, len(memory.data) // unit, kind, offsets // unit, lanes, line
        )
        for race in races:

            def first(race: Race = race) -> Finding:
                origin = self.journal.origin
                other = self.batch.grid.invocation(race.other_group, race.other_local)
                earlier = Party(other, race.other_kind, origin(race.other_line))
                lane = lanes.indices[race.position]
                later = Party(self.batch.invocation(lane), kind, origin(line))
                path = memory.path_to(offsets[race.position], whole.type)
                in_part = place.vector is not None
                barrier = self._barrier_since(memory, race, self.batch.group[lane])
                return findings.race(
                    memory.name, path, memory.space, earlier, later, in_part, barrier
                )

            self._found("race", memory.name, [line, race.other_line], race.count, first)
        self._accessed[memory, kind, line] = self._phase

    def _barrier_since(self, memory: Memory, race: Race, group: int) -> Origin | None:
        """The last barrier that `group` has passed since the earlier access of `race`, if any."""
        then = self._accessed.get((memory, race.other_kind, race.other_line))
        if then is None or then[group] == self._phase[group]:
            return None
        return self.journal.origin(int(self._barrier_lines[group]))

    def _check_written(
        self, place: Reference, is_store: bool, lanes: Lanes, offsets: np.ndarray, line: int
    ) -> None:
        memory = place.memory
        assert memory.written is not None
        written, slots = place.scalars(memory.written, "i"), place.slots(offsets)
        if is_store:
            written[slots] = -1  # Every bit set.
        elif not (flags := written.take(slots)).all():
            positions = np.flatnonzero(~np.atleast_2d(flags).all(axis=0))
            path = memory.path_to(offsets[positions[0]], place.type)
            self._uninitialized(memory.name, path, memory.space, lanes.indices[positions], line)

    def _check_register(self, register: Register, unwritten: np.ndarray, line: int) -> None:
        readers = self.batch.active.where(BUILTINS["any"](unwritten))
        if readers and self.watching:
            self._uninitialized(register.name, [], "function", readers.indices, line)

    def _uninitialized(
        self, variable: str, path: findings.Path, space: str, readers: np.ndarray, line: int
    ) -> None:
        def first() -> Finding:
            who, origin = self.batch.invocation(readers[0]), self.journal.origin(line)
            return findings.uninitialized(variable, path, space, who, origin)

        self._found("uninitialized", variable, [line], len(readers), first)

    def _trace(self, place: Reference, is_store: bool, lanes: Lanes, line: int) -> None:
        assert isinstance(place.type, Numeric)
        journal, memory, batch = self.journal, place.memory, self.batch
        if journal.traced_groups is not None:
            lanes = lanes.where(np.isin(batch.numbers, journal.traced_groups)[batch.group])
        if not lanes:
            return
        journal.traced += lanes.count
        if journal.traced > MAX_TRACED:
            raise LimitError(
                f"check: {journal.record.name} makes more than the {MAX_TRACED:,} accesses that "
                "can be traced. Trace a smaller input: a few workgroups show the whole pattern."
            )
        unit, offsets = memory.type.narrowest, lanes.pick(place.offset)
        if memory.name not in journal.record.variables:
            variable = Variable(memory.space, _shape(memory), unit, memory.type)
            journal.record.variables[memory.name] = variable
        if memory.space == "workgroup":
            offsets = offsets % memory.type.size
        group = lanes.pick(batch.group)
        who = (batch.numbers[group], lanes.pick(batch.local), self._phase[group])
        width = place.type.size // unit
        journal.record.events.append(
            Access(memory.name, is_store, journal.origin(line), *who, offsets // unit, width)
        )


def _shape(memory: Memory) -> tuple[int, ...]:
    """The tensor's shape; or that of the nested arrays, with all the scalars of the innermost."""
    unit = memory.type.narrowest
    if memory.space == "storage":
        return memory.shape
    shape: list[int] = []
    type: Type = memory.type
    while isinstance(type, ArrayType) and isinstance(type.element, ArrayType):
        shape.append(type.count)
        type = type.element
    return (*shape, type.size // unit)
