"""What a kernel's source alone shows could hang it: endless loops, and barriers that some miss.

This reads the typed tree and runs nothing. It stays silent when in doubt, since
`gl.check` has the last word.
"""

from collections.abc import Iterator
from typing import NamedTuple

from gpulab.wgsl import syntax as s
from gpulab.wgsl.divergence import Threads
from gpulab.wgsl.expressions import TypedTree
from gpulab.wgsl.interface import Interface
from gpulab.wgsl.layout import Numeric
from gpulab.wgsl.scalars import UINT32
from gpulab.wgsl.template import Origin, Source, error_at
from gpulab.wgsl.typed import typed
from gpulab.wgsl.types import PointerType

_SCALING = ("*", "/", "<<", ">>")


class Hazard(NamedTuple):
    """A warning about a line. A "runaway-loop" or "barrier-divergence" is as in the checker."""

    kind: str
    origin: Origin
    problem: str

    def __str__(self) -> str:
        return str(error_at(self.origin, self.problem))


def hazards(source: Source, interface: Interface) -> list[Hazard]:
    """The first hazard of each kind in a kernel that compiles."""
    try:
        tree = typed(source.text)
        entry = tree.names.module[interface.entry_point]
        assert isinstance(entry, s.Function)
        threads = Threads(tree.names, interface.workgroup_size)
        threads.enter(entry)
        endless = [pair for f in threads.reached for pair in _endless_loops(tree, f)]
    except (s.Refusal, RecursionError):
        return []
    found = [Hazard("runaway-loop", source.origin(line), why) for line, why in endless[:1]]
    for line, (cause, cause_line) in threads.missed[:1]:
        problem = (
            "every thread of a workgroup must reach this barrier, but the "
            f"{cause} on line {source.origin(cause_line).shown_line} depends on the thread. "
            "Guard only the loads and stores, and let all threads run on. Browsers and Windows "
            "refuse to compile it as it is."
        )
        found.append(Hazard("barrier-divergence", source.origin(line), problem))
    return found


def _endless_loops(tree: TypedTree, function: s.Function) -> Iterator[tuple[int, str]]:
    nodes = list(s.walk(function))
    volatile, stuck = _volatile(tree, nodes), _stuck_at_zero(tree, nodes)
    for loop in (node for node in nodes if isinstance(node, s.Loop)):
        exits = [[test] for test in (loop.condition, loop.break_if) if test is not None]
        exits += _exits(loop.body, [], breaks_out=True)
        tested = {used for guards in exits for guard in guards for used in _used(tree, guard)}
        if unsigned := len(exits) == 1 and _counts_below_zero(tree, loop.condition):
            yield loop.line, f"this loop never ends: `{unsigned}` is a u32, so it is always >= 0."
        elif not exits or (len(exits) == 1 and _is_true(loop.condition)):
            yield loop.line, "this loop has no way out. It needs a condition or a `break`."
        elif tested and all(exits) and not _any_changes(tree, loop, tested, volatile, stuck):
            outer = [d for d in tested if d.line <= loop.line and not tree.names.is_global(d)]
            names = " or ".join(sorted(f"`{declared.name}`" for declared in outer))
            yield loop.line, f"this loop may never end: no turn changes {names or 'its condition'}."


def _volatile(tree: TypedTree, function: list[s.Node]) -> set[s.Node | None]:
    """What a pointer, a call or another thread could change."""
    volatile: set[s.Node | None] = set()
    for node in function:
        if isinstance(node, s.Unary) and node.operator == "&":
            volatile.add(tree.names.variable(node))
        elif isinstance(node, s.Name) and (declared := tree.names.declarations.get(node)):
            type = tree.types.get(node)
            is_shared = (
                isinstance(type, PointerType)
                and type.writable
                and (tree.names.is_global(declared) or not type.is_reference)
            )
            if is_shared or isinstance(declared, s.Function) or declared not in tree.types:
                volatile.add(declared)
    return volatile


def _exits(node: s.Node, guards: list[s.Node], breaks_out: bool) -> Iterator[list[s.Node]]:
    """For each statement that leaves a loop, the conditions that lead to it."""
    match node:
        case s.Jump(keyword=keyword) if keyword == "return" or (keyword == "break" and breaks_out):
            yield guards
        case s.Block():
            for statement in node.statements:
                yield from _exits(statement, guards, breaks_out)
        case s.If():
            for condition, block in node.branches:
                guards = [*guards, condition]
                yield from _exits(block, guards, breaks_out)
            yield from _exits(node.otherwise, guards, breaks_out) if node.otherwise else ()
        case s.Switch():
            for _, block in node.cases:
                yield from _exits(block, [*guards, node.value], False)
        case s.Loop():
            yield from _exits(node.body, [*guards, *filter(None, [node.condition])], False)


def _any_changes(
    tree: TypedTree,
    loop: s.Loop,
    tested: set[s.Declared],
    volatile: set[s.Node | None],
    stuck: set[s.Node | None],
) -> bool:
    """Whether any of `tested` may differ from one iteration to the next."""
    nodes = list(s.walk(loop))
    changing = {tree.names.variable(n.target) for n in nodes if isinstance(n, s.Assign)} - stuck
    for node in nodes:
        if isinstance(node, s.Declaration) and node.value:
            sources = _used(tree, node.value)
            if sources & changing or sources & volatile:
                changing.add(node)
    return bool(tested & changing or tested & volatile)


def _stuck_at_zero(tree: TypedTree, function: list[s.Node]) -> set[s.Node | None]:
    """The variables that start at 0 and are only ever scaled, as by `step *= 2`."""
    zeros: set[s.Node | None] = {
        n for n in function if isinstance(n, s.Declaration) and _is_zero(n.value)
    }
    moves = (n for n in function if isinstance(n, s.Assign) and n.operator not in _SCALING)
    return zeros - {tree.names.variable(assign.target) for assign in moves}


def _counts_below_zero(tree: TypedTree, condition: s.Node | None) -> str:
    """The left side of a condition such as `i >= 0`, if it is a u32."""
    match condition:
        case s.Chain(first=counter, rest=[(">=", zero)]) if _is_zero(zero):
            if tree.used_as.get(counter) == Numeric(UINT32):
                return s.spell(counter)
    return ""


def _is_zero(node: s.Node | None) -> bool:
    return isinstance(node, s.Literal) and not node.value.any()


def _is_true(node: s.Node | None) -> bool:
    return isinstance(node, s.Literal) and bool(node.value.all())


def _used(tree: TypedTree, node: s.Node) -> set[s.Declared]:
    """The declarations that an expression names."""
    found = (tree.names.declarations.get(n) for n in s.walk(node) if isinstance(n, s.Name))
    return set(filter(None, found))
