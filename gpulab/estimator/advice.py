"""Advice: each remedy changes a launch's counts as a student's fix would, and the model times it.

A remedy that gains little is dropped, so nothing is said of what a kernel does not wait for.
"""

import copy
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from gpulab.checker.batch import WARP
from gpulab.checker.findings import place
from gpulab.checker.traffic import SECTOR_BYTES
from gpulab.estimator.caches import LINE_BYTES
from gpulab.estimator.card import Card
from gpulab.estimator.model import ARITHMETIC, LineUse, Use, duration, occupancy, path_seconds
from gpulab.estimator.paths import INDEXED_LOCAL
from gpulab.wgsl.template import Origin

WORTHWHILE = 1.25  # The least gain that is worth a student's time.
_LONG = 24  # A line that one warp runs this often is a loop's work, and no step of a tree.
_GOOD_SIZE, _LARGE_TILE_BYTES = 256, 8192
_PASSES = ("shared_passes", "l1_passes")


@dataclass(frozen=True)
class Advice:
    """A change that would make `kernel` `speedup` times faster, and save so many `seconds`."""

    kernel: str
    origin: Origin
    message: str
    speedup: float
    seconds: float

    @property
    def line(self) -> int:
        """The line at fault, as its author numbers it."""
        return self.origin.line

    def __str__(self) -> str:
        return self.message


@dataclass
class _Trial:
    """A copy of a launch's counts, for one remedy to change. `header` is its workgroup's size."""

    use: Use
    card: Card
    header: Origin

    def total(self, kind: str) -> float:
        return sum(line.total[kind] for line in self.use.lines.values())

    def worst(self, measure: Callable[[LineUse], float]) -> tuple[Origin, LineUse]:
        return max(self.use.lines.items(), key=lambda item: measure(item[1]))

    def spread(self, factor: float) -> None:
        """Share the same work among `factor` times as many workgroups."""
        self.use.workgroups = round(self.use.workgroups * factor)
        for line in self.use.lines.values():
            for kind in line.path:
                line.path[kind] /= factor

    @property
    def room(self) -> float:
        """How many times more workgroups the card could run at once."""
        endless = copy.copy(self.use)
        endless.workgroups = 2**40
        return occupancy(endless, self.card).workgroups / self.use.workgroups


# The line at fault, what is wrong with it, and the change.
Remedy = tuple[Origin, str, str] | None


def advise(kernel: str, use: Use, card: Card, header: Origin) -> list[Advice]:
    """The worthwhile changes to one launch, the best first. Tuning waits until no fault is left."""
    if not use.lines:
        return []
    return _try(_CURES, kernel, use, card, header) or _try(_TUNING, kernel, use, card, header)


def _try(
    remedies: Iterable[Callable[[_Trial], Remedy]],
    kernel: str,
    use: Use,
    card: Card,
    header: Origin,
) -> list[Advice]:
    found, before = [], duration(use, card)
    for remedy in remedies:
        trial = _Trial(copy.deepcopy(use), card, header)
        if (words := remedy(trial)) and (after := duration(trial.use, card)) <= before / WORTHWHILE:
            origin, fault, change = words
            gain = before / after
            about = f"{gain:.2g}" if gain < 3 else f"{float(f'{gain:.2g}'):,.0f}"
            message = (
                f"{place(origin)} {fault}; {change} would make this launch about {about} "
                "times faster"
            )
            found.append(Advice(kernel, origin, message, gain, before - after))
    return sorted(found, key=lambda advice: -advice.seconds)


def _scale(line: LineUse, kinds: Iterable[str], factor: float) -> None:
    for kind in kinds:
        line.total[kind] *= factor
        line.path[kind] *= factor


def _remove(line: LineUse, kind: str, part: str, each: float = 1) -> None:
    """Take from the count of `kind` what `part` accounts for."""
    for counts in (line.total, line.path):
        counts[kind] = max(counts[kind] - each * counts[part], 0)


def _wasted_sectors(line: LineUse, way: str) -> float:
    """The sectors that a line has `loaded` or `stored` in vain, if that is many of them."""
    sectors = line.total[f"{way}_sectors"]
    needed = max(line.total[f"{way}_bytes"] / SECTOR_BYTES, line.total["accesses"])
    return sectors - needed if needed < 0.6 * sectors else 0


def _coalesce(trial: _Trial) -> Remedy:
    lines, ways = trial.use.lines, ("loaded", "stored")
    origin, worst = trial.worst(lambda line: sum(_wasted_sectors(line, way) for way in ways))
    way = max(ways, key=lambda way: _wasted_sectors(worst, way))
    if not _wasted_sectors(worst, way):
        return None
    used = worst.total[f"{way}_bytes"] / worst.total[f"{way}_sectors"]
    for line in lines.values():
        if any(_wasted_sectors(line, way) for way in ways):
            counts = line.total
            needed = counts["loaded_bytes"] + counts["stored_bytes"]
            passes = max(counts["accesses"], needed / LINE_BYTES)
            _scale(line, ["l1_passes"], min(passes / counts["l1_passes"], 1))
            counts["l2_loads"] = min(counts["l2_loads"], counts["loaded_bytes"] / SECTOR_BYTES)
            counts["l2_stores"] = counts["stored_bytes"] / SECTOR_BYTES / 2
            counts["memory_bytes"] = min(counts["memory_bytes"], needed)
    verb, doing = ("fetches", "reading") if way == "loaded" else ("writes to", "writing")
    change = f"{doing} along the row, so that neighbouring threads touch neighbouring elements,"
    longest_loop = max(line.runs for line in lines.values())
    if worst.total["scattered"] > worst.total["accesses"] / 4:
        change = "its indices are scattered, and ordering the work so that they lie together"
    elif worst.runs >= max(_LONG, longest_loop / 2) and trial.room >= 2:
        # Each thread walks a row of its own, so the cure gives each row to a warp.
        trial.spread(min(WARP, worst.runs))
        change = f"{doing} along the row, with a warp or a workgroup to each row,"
    return origin, f"uses {used:.0f} of every {SECTOR_BYTES} bytes that it {verb}", change


def _pad(trial: _Trial) -> Remedy:
    origin, worst = trial.worst(lambda line: line.total["conflicts"])
    if not (conflicts := worst.total["conflicts"]):
        return None
    passes = worst.total["shared_passes"]
    for line in trial.use.lines.values():
        _remove(line, "shared_passes", "conflicts")
    fault = (
        f"has bank conflicts, and takes {passes / (passes - conflicts):.2g} times the passes "
        "through workgroup memory that it needs"
    )
    return origin, fault, "padding the rows, or giving neighbouring threads neighbouring words,"


def _busy_threads(line: LineUse, use: Use) -> float:
    """How many threads of a workgroup run a line, while its slowest warp does."""
    return line.total["lanes"] / (line.path["instructions"] * use.workgroups)


def _is_serial(line: LineUse, use: Use) -> bool:
    is_long = line.runs >= _LONG and line.path["instructions"] > 0
    return is_long and 0 < _busy_threads(line, use) <= use.workgroup_size / 8


def _lane_share(line: LineUse, use: Use) -> float:
    """The share of a warp's threads that take part in a line."""
    possible = line.total["instructions"] * min(use.workgroup_size, WARP)
    return line.total["lanes"] / possible if possible > 0 else 1


def _share_out(trial: _Trial) -> Remedy:
    use = trial.use
    serial = {origin: line for origin, line in use.lines.items() if _is_serial(line, use)}
    if not serial:
        return None
    # The loop's own line is serial too, but the work is in its body.
    origin = max(
        serial,
        key=lambda at: (
            not serial[at].path["loop_iterations"],
            path_seconds(serial[at], trial.card),
        ),
    )
    busy, runs = _busy_threads(serial[origin], use), serial[origin].runs
    for line in serial.values():
        steps_in_a_tree = use.workgroup_size.bit_length()
        shorter = min(
            _busy_threads(line, use) / use.workgroup_size + steps_in_a_tree / line.runs, 1
        )
        fuller = min(_lane_share(line, use) + steps_in_a_tree / line.runs, 1)
        for kind in line.path:
            line.path[kind] *= shorter
        for kind in (*ARITHMETIC, *_PASSES):
            line.total[kind] *= fuller
    use.lifetime = 1
    who = "one thread" if round(busy) <= 1 else f"{busy:.0f} threads"
    fault = f"is run {runs:,.0f} times by {who} of {use.workgroup_size}, while the rest wait"
    return origin, fault, "sharing that loop among the workgroup, as a tree does,"


def _converge(trial: _Trial) -> Remedy:
    use = trial.use
    idle: dict[Origin, float] = {}
    busy: dict[Origin, float] = {}
    for line in use.lines.values():
        share = _lane_share(line, use)
        if line.split_by and 0 < share < 0.8 and not _is_serial(line, use):
            count = line.total["instructions"]
            idle[line.split_by] = idle.get(line.split_by, 0) + count * (1 - share)
            busy[line.split_by] = busy.get(line.split_by, 0) + count * share
            _scale(line, [*ARITHMETIC, "overlapped"], share)
    if not idle:
        return None
    origin = max(idle, key=lambda at: idle[at])
    share = idle[origin] / (idle[origin] + busy[origin])
    fault = f"sends the threads of a warp different ways, so {share:.0%} of its lanes stand idle"
    return origin, fault, "giving each warp's 32 threads the same way to go"


def _combine_first(trial: _Trial) -> Remedy:
    origin, worst = trial.worst(lambda line: line.total["contended_passes"])
    # Updates that fall all over a large buffer cannot be combined in workgroup memory.
    if worst.total["contended_passes"] <= trial.total("atomic_passes") / 100:
        return None
    fault = "makes atomic updates that queue for the same few addresses"
    change = "combining them in workgroup memory first, so that far fewer reach storage,"
    if worst.total["retries"]:
        fault = "retries until no other thread has changed the same address"
        change = "writing partial results, and combining those in a second launch,"
    for line in trial.use.lines.values():
        factor = 0 if line.total["retries"] else 1 / WARP
        _scale(line, ["contended_passes", "atomic_passes"], factor)
    return origin, fault, change


def _separate_counters(trial: _Trial) -> Remedy:
    origin, _ = trial.worst(lambda line: line.total["collisions"])
    for line in trial.use.lines.values():
        _remove(line, "shared_passes", "collisions")
    fault = "makes atomic updates that take turns in workgroup memory"
    return origin, fault, "a tree, or several copies of each counter,"


def _add_threads(trial: _Trial) -> Remedy:
    use = trial.use
    origin, worst = trial.worst(lambda line: path_seconds(line, trial.card) * (line.runs >= _LONG))
    if trial.room < 4 or worst.runs < _LONG:
        return None
    threads = use.workgroups * use.workgroup_size
    fault = (
        f"is run {worst.runs:,.0f} times in a row, and the launch has only {threads:,} "
        f"thread{'s' * (threads > 1)} to hide the waits"
    )
    trial.spread(min(trial.room, worst.runs / 8))
    return origin, fault, "splitting that loop among more workgroups"


def _enlarge_workgroups(trial: _Trial) -> Remedy:
    use, size = trial.use, trial.use.workgroup_size
    factor = _GOOD_SIZE // size
    if factor < 2 or use.workgroups < factor:
        return None
    use.workgroups //= factor
    use.workgroup_size *= factor
    use.workgroup_bytes *= factor
    filled = min(size / WARP, 1)
    for line in use.lines.values():
        for kind in (*ARITHMETIC, *_PASSES):
            line.total[kind] *= filled
        for kind in ("l2_loads", "l2_stores"):
            line.total[kind] *= max(filled, 4 / SECTOR_BYTES)
    fault = f"gives a workgroup only {size} thread{'s' * (size > 1)}"
    return trial.header, fault, f"workgroups of {_GOOD_SIZE}"


def _coarsen(trial: _Trial) -> Remedy:
    use = trial.use
    if use.workgroup_size < _GOOD_SIZE or any(line.runs > 1 for line in use.lines.values()):
        return None
    if trial.room > 1 / 4:
        return None
    fault = f"starts {use.workgroups:,} workgroups that each do very little"
    use.workgroups //= 4
    return trial.header, fault, "giving each thread four elements, as in a vec4,"


def _shrink_tiles(trial: _Trial) -> Remedy:
    use = trial.use
    resident = occupancy(use, trial.card)
    if resident.limit != "workgroup memory" or use.workgroup_bytes < _LARGE_TILE_BYTES:
        return None
    fault = (
        f"starts workgroups with {use.workgroup_bytes:,} bytes of workgroup memory, which leaves "
        f"room for {resident.share:.0%} of the card's threads"
    )
    use.workgroup_bytes //= 2
    return trial.header, fault, "using half as much"


def _tile(trial: _Trial) -> Remedy:
    reuse = trial.total("loaded_bytes") / max(trial.use.footprint, 1)
    origin, worst = trial.worst(lambda line: line.total["loaded_sectors"])
    if reuse < 4 or _wasted_sectors(worst, "loaded"):
        return None
    kept = 1 / min(reuse, 16)
    for line in trial.use.lines.values():
        if line.total["loaded_sectors"]:
            line.total["shared_passes"] += line.total["accesses"]
            line.path["shared_waits"] += line.path["waits"]
            _scale(line, ["l1_passes", "l2_loads", "l1_waits", "l2_waits", "memory_waits"], kept)
    fault = f"loads values that the launch reads about {reuse:,.0f} times each"
    if trial.use.workgroup_bytes:
        return origin, fault, "larger tiles, so that each load serves more results,"
    return origin, fault, "keeping a tile of them in workgroup memory"


def _unroll(trial: _Trial) -> Remedy:
    origin, _ = trial.worst(lambda line: line.total["loop_iterations"])
    for line in trial.use.lines.values():
        _scale(line, ["loop_iterations"], 7 / 8)
        _remove(line, "instructions", "loop_iterations", 3)  # Its step, its test and its branch.
        _scale(line, ["loop_iterations"], 1 / 7)
    fault = "is a loop whose counter and test cost much of each iteration"
    return origin, fault, "writing out eight iterations at a time with `#for`"


def _divide_by_constants(trial: _Trial) -> Remedy:
    origin, _ = trial.worst(lambda line: line.total["divisions"])
    for line in trial.use.lines.values():
        _scale(line, ["divisions"], 0.1)
    return origin, "divides integers by a variable", "a constant divisor, or a grid in 2D,"


def _keep_in_registers(trial: _Trial) -> Remedy:
    origin, _ = trial.worst(lambda line: line.total["indexed_locals"])
    if trial.total("indexed_locals") > trial.total("loop_iterations") / 2:
        _unroll(trial)  # The loops that make the indices go too.
    for line in trial.use.lines.values():
        for kind, each in INDEXED_LOCAL.items():
            _remove(line, kind, "indexed_locals", each)
    fault = "indexes a thread's own array with a variable, which moves it from registers to memory"
    return origin, fault, "constant indices, written out with `#for`,"


_CURES = (
    _coalesce,
    _pad,
    _share_out,
    _converge,
    _combine_first,
    _separate_counters,
    _add_threads,
    _enlarge_workgroups,
    _keep_in_registers,
)
_TUNING = (_tile, _shrink_tiles, _unroll, _coarsen, _divide_by_constants)
