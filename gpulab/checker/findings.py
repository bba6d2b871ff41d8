"""What the checker can find, and how it explains each thing."""

from dataclasses import dataclass

from gpulab.checker.batch import Invocation
from gpulab.checker.undefined import Site
from gpulab.wgsl.template import Origin

Path = list[int | str]

_DOES = {
    "read": "reads",
    "write": "writes",
    "load": "atomically reads",
    "store": "atomically sets",
    "exchange": "atomically exchanges",
    "compare-exchange": "atomically updates",
    "update": "atomically updates",
}
_OTHER_SPACE = {"workgroup": "storage", "storage": "workgroup"}
SELECT_NOTE = (
    " select() evaluates both sides before it chooses, so it guards nothing: the access happens "
    "even where its value is dropped. Use an `if`."
)


@dataclass
class Finding:
    """One fault, however often it happened. The details are those of the first time.

    `kind` is "race", "out-of-bounds", "uninitialized", "undefined", "barrier-divergence" or
    "runaway-loop".
    `index` leads from `variable` to the cell, as (3, 16) does in `tile[3][16]`. `line` counts in
    the source as its author wrote it; a race also has the `other_line` of the earlier access.
    """

    kind: str
    message: str
    origin: Origin
    invocations: tuple[Invocation, ...]
    variable: str | None = None
    index: tuple[int | str, ...] = ()
    other_origin: Origin | None = None
    kernel: str = ""
    count: int = 0

    @property
    def line(self) -> int:
        """The line of `origin`."""
        return self.origin.line

    @property
    def other_line(self) -> int | None:
        """The line of `other_origin`."""
        return self.other_origin.line if self.other_origin else None

    @property
    def origins(self) -> list[Origin]:
        """The one or two lines involved, in order."""
        return sorted({self.origin, self.other_origin or self.origin}, key=lambda at: at.line)

    @property
    def title(self) -> str:
        """The kind, the place and the count, on one line."""
        times = f" ({self.count:,} times)" if self.count > 1 else ""
        return f"{self.kind} in {self.kernel}, {place(self.origin)}{times}"

    def __str__(self) -> str:
        return f"{self.title}: {self.message}"


@dataclass(frozen=True)
class Party:
    """One side of a race: who made which kind of access, and where."""

    invocation: Invocation
    kind: str
    origin: Origin


def place(origin: Origin) -> str:
    """`line 7`, and the file if the line was included from one."""
    return f"line {origin.shown_line}" + (f" of {origin.file}" if origin.file else "")


def spell(variable: str, path: Path) -> str:
    """A cell as WGSL would name it, such as `particles[3].position`."""
    return variable + "".join(f".{step}" if isinstance(step, str) else f"[{step}]" for step in path)


def _sentence(text: str) -> str:
    return text[0].upper() + text[1:]


def race(
    variable: str,
    path: Path,
    space: str,
    earlier: Party,
    later: Party,
    by_component: bool,
    wrong_barrier: Origin | None,
) -> Finding:
    """Two accesses that nothing puts in order. A `wrong_barrier` is for the other memory."""
    first, second = _DOES[earlier.kind], _DOES[later.kind]
    what = (
        f"{earlier.invocation} {first} {spell(variable, path)} on {place(earlier.origin)}, and "
        f"{later.invocation} {second} it on {place(later.origin)}. "
    )
    if is_atomic := later.kind not in ("read", "write"):
        what += "Each atomic is safe by itself, but nothing says which comes first. "
    if earlier.invocation.workgroup != later.invocation.workgroup:
        advice = "Workgroups run in any order, and no barrier reaches across them. " + (
            "Let them only update it: set it before this launch, and read it after."
            if is_atomic
            else "Let one thread own each element, or use atomics, or finish the work in a second "
            "launch."
        )
    elif wrong_barrier:
        other = _OTHER_SPACE[space]
        advice = (
            f"The {other}Barrier() on {place(wrong_barrier)} comes between the two, but it does "
            f"not order {space} memory, only {other} memory. Call {space}Barrier() there."
        )
    else:
        advice = _missing_barrier_advice(space, earlier, later, is_atomic)
    if by_component:
        advice += " Writing one component of a vector counts as writing all of them."
    invocations = (later.invocation, earlier.invocation)
    message = _sentence(what) + advice
    return Finding("race", message, later.origin, invocations, variable, (*path,), earlier.origin)


def _missing_barrier_advice(space: str, earlier: Party, later: Party, is_atomic: bool) -> str:
    barrier = f"{space}Barrier()"
    if earlier.origin == later.origin and earlier.kind == later.kind:
        return (
            "Either write could be the one that stays. Let one thread own each element, or use "
            f"an atomic; if they write in different turns of a loop, put {barrier} between turns."
        )
    if earlier.origin == later.origin and not is_atomic:
        advice = f"Read into a `let`, call {barrier}, and only then write."
    elif earlier.origin.line > later.origin.line and earlier.origin.file == later.origin.file:
        advice = (
            f"A fast thread can get round to {place(later.origin)} while a slow one has yet to "
            f"finish {place(earlier.origin)}: put {barrier} after {place(earlier.origin)}."
        )
    else:
        advice = f"Put {barrier} between them, where every thread reaches it."
    if space == "storage" and not is_atomic:
        advice = (
            "Let one thread own each element, or write to a second buffer. No barrier can help if "
            "the threads are in different workgroups, as they may be at a larger size. Only if "
            f"they never are: {advice[0].lower()}{advice[1:]}"
        )
    if space == "storage":
        advice += " A workgroupBarrier() orders only workgroup memory."
    return f"No barrier comes between the two, so either could happen first. {advice}"


def out_of_bounds(
    variable: str, path: Path, index: int, count: int, who: Invocation, origin: Origin
) -> Finding:
    """An index that the array, vector or matrix at `path` does not have."""
    valid = f"has only the indices 0 to {count - 1}" if count else "is empty"
    message = f"{who} uses {spell(variable, [*path, index])}, but {spell(variable, path)} {valid}. "
    if index >= 2**31:
        message += f"That index is {index - 2**32} as a u32: an unsigned subtraction went below 0. "
    message += "Correct the index, or skip the access with an `if` where the index is out of range."
    return Finding("out-of-bounds", _sentence(message), origin, (who,), variable, (*path, index))


_UNINITIALIZED = {
    "storage": (
        "which nothing has written. A tensor from gl.empty holds whatever was in its memory "
        "before: write the element first, or start from gl.zeros."
    ),
    "workgroup": (
        "which no thread has written yet. WGSL promises that workgroup memory starts at zero, but "
        "wgpu doesn't deliver that. Write every cell that will be read, with a zero "
        "if need be, and call workgroupBarrier() before reading."
    ),
    "function": (
        "which was declared in a loop with no initial value. WGSL promises zero on every turn, but "
        "wgpu doesn't deliver that: the last turn's value stays. Give the `var` an "
        "initial value."
    ),
}


def uninitialized(
    variable: str, path: Path, space: str, who: Invocation, origin: Origin
) -> Finding:
    """A read of a cell before any write to it."""
    message = _sentence(f"{who} reads {spell(variable, path)}, {_UNINITIALIZED[space]}")
    return Finding("uninitialized", message, origin, (who,), variable, (*path,))


def undefined(site: Site, who: Invocation, variable: str, index: int) -> Finding:
    """An undefined value on which element `index` of the output `variable` depends."""
    message = (
        f"WGSL does not define {site.builtin}() {site.gap.when}, so each GPU may give something "
        f"else. That happens here, first in {who}, and element {index} of `{variable}` depends on "
        f"such a value. {site.gap.advice}"
    )
    return Finding("undefined", message, site.origin, (who,), variable, (index,))


def barrier_divergence(
    arrived: int, size: int, present: Invocation, absent: Invocation, origin: Origin
) -> Finding:
    """A barrier that `arrived` of a workgroup's `size` threads reach."""
    message = (
        f"Only {arrived} of the workgroup's {size} threads reach this barrier: {present} does, but "
        f"{absent} does not, and a GPU may hang or let the others through. Every thread must reach "
        "every barrier. Guard the loads and stores with an `if` instead of returning early, and "
        "keep the barrier out of any `if` or loop whose condition differs between threads."
    )
    return Finding("barrier-divergence", message, origin, (present, absent))


def runaway_loop(turns: int, limit: str, who: Invocation, origin: Origin) -> Finding:
    """A loop that is still going when its budget is spent."""
    message = (
        f"{who} is still in this loop after {turns:,} turns, past the budget of {limit}, so the "
        "launch was stopped. See that the condition can become false: does the counter change, and "
        "can it wrap around, as a u32 does below 0? If it is only long, check a smaller input."
    )
    return Finding("runaway-loop", _sentence(message), origin, (who,))
