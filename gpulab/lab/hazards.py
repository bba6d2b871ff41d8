"""What a kernel's source alone shows could hang it: endless loops, and barriers that some miss.

This reads the checker's syntax tree and runs nothing. It stays silent when in doubt, since
`gl.check` has the last word.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

from gpulab.lab.divergence import Threads
from gpulab.runtime.kernel import Kernel
from gpulab.wgsl import syntax as s
from gpulab.wgsl.parser import parse
from gpulab.wgsl.template import Origin, error_at, render

_SCALING = ("*", "/", "<<", ">>")


class Hazard(NamedTuple):
    """A "runaway-loop" or a "barrier-divergence", as the checker would call it."""

    kind: str
    origin: Origin
    problem: str

    def __str__(self) -> str:
        return str(error_at(self.origin, self.problem))


def hazards(kernel: Kernel) -> list[Hazard]:
    """The first hazard of each kind in a kernel that compiles."""
    source, interface = render(kernel.template, kernel.config), kernel.compile().interface
    try:
        module: Any = parse(source.text)
        threads = Threads(module, interface.workgroup_size)
        threads.enter(module[interface.entry_point])
        endless = [pair for f in threads.reached for pair in _endless_loops(module, f)]
    except (s.Refusal, RecursionError):
        return []
    found = [Hazard("runaway-loop", source.origin(line), why) for line, why in endless[:1]]
    for line, (cause, cause_line) in threads.missed[:1]:
        problem = (
            "every thread of a workgroup must reach this barrier, but the "
            f"{cause} on line {source.origin(cause_line).line} depends on the thread. Guard only "
            "the loads and stores, and let all threads run on."
        )
        found.append(Hazard("barrier-divergence", source.origin(line), problem))
    return found


def _endless_loops(module: s.Module, function: s.Function) -> Iterator[tuple[int, str]]:
    nodes = list(s.walk(function))
    declarations = [node for node in nodes if isinstance(node, s.Declaration)]
    local_names = {node.name for node in declarations}
    # What a pointer, a call or another thread could change.
    volatile = {s.first_name(n) for n in nodes if isinstance(n, s.Unary) and n.operator in "&*"}
    volatile |= {name for name, item in module.items() if _is_volatile(item)} - local_names
    for loop in (node for node in nodes if isinstance(node, s.Loop)):
        declared = {node.name: node for node in declarations if node.line <= loop.line}
        exits = [[test] for test in (loop.condition, loop.break_if) if test is not None]
        exits += _exits(loop.body, [], breaks_out=True)
        changing = _changing(loop, volatile, nodes)
        tested = {name for guards in exits for guard in guards for name in _names(guard)}
        if unsigned := len(exits) == 1 and _counts_below_zero(loop.condition, declared):
            yield loop.line, f"this loop never ends: `{unsigned}` is a u32, so it is always >= 0."
        elif not exits or (not tested and len(exits) == 1 and _is_true(loop.condition)):
            yield loop.line, "this loop has no way out. It needs a condition or a `break`."
        elif tested and all(exits) and not tested & changing:
            names = " or ".join(f"`{name}`" for name in sorted(tested & declared.keys()))
            yield loop.line, f"this loop may never end: no turn changes {names or 'its condition'}."


def _is_volatile(item: s.Node) -> bool:
    if isinstance(item, s.Declaration):
        return item.keyword == "var" and item.writable and item.space != "uniform"
    return isinstance(item, s.Function)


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


def _changing(loop: s.Loop, volatile: set[str], function: list[s.Node]) -> set[str]:
    """The names whose values may differ from one turn to the next."""
    changing = volatile | {
        s.first_name(node.target)
        for node in s.walk(loop)
        if isinstance(node, s.Assign) and not _scales_zero(node, function)
    }
    for node in s.walk(loop):
        if isinstance(node, s.Declaration) and node.value and _names(node.value) & changing:
            changing.add(node.name)
    return changing


def _scales_zero(assign: s.Assign, function: list[s.Node]) -> bool:
    """Such as `step *= 2`, where `step` starts at 0 and is only ever scaled."""
    name = s.first_name(assign.target)
    for node in function:
        if isinstance(node, s.Declaration) and node.name == name and not _is_zero(node.value):
            return False
        if (
            isinstance(node, s.Assign)
            and s.first_name(node.target) == name
            and node.operator not in _SCALING
        ):
            return False
    return True


def _counts_below_zero(condition: s.Node | None, declared: dict[str, s.Declaration]) -> str:
    """The name in a condition such as `i >= 0u`."""
    match condition:
        case s.Chain(first=s.Name(name=name), rest=[(">=", zero)]) if _is_zero(zero):
            start = declared[name].value if name in declared else None
            kind = declared[name].type if name in declared else None
            literals = [node.value for node in (zero, start) if isinstance(node, s.Literal)]
            if (kind and kind.name == "u32") or any(v.dtype.kind == "u" for v in literals):
                return name
    return ""


def _is_zero(node: s.Node | None) -> bool:
    return isinstance(node, s.Literal) and not node.value.any()


def _is_true(node: s.Node | None) -> bool:
    return isinstance(node, s.Literal) and bool(node.value.all())


def _names(node: s.Node) -> set[str]:
    return {part.name for part in s.walk(node) if isinstance(part, s.Name)}
