"""Which buffers steer a kernel: those whose values can reach an index or a condition.

The values of the others cannot change its time, so they are never fetched or computed.
"""

import functools
from collections import defaultdict
from collections.abc import Iterator

from gpulab.checker.costs import conditions
from gpulab.wgsl import syntax
from gpulab.wgsl.builtins import ATOMICS
from gpulab.wgsl.names import Names, resolve_names
from gpulab.wgsl.syntax import Node


@functools.lru_cache(maxsize=64)
def steering_variables(text: str, entry_point: str) -> frozenset[str]:
    """The module's variables that may steer. The order of statements is not taken into account."""
    names = resolve_names(text)
    # For each variable or function, the expressions from which it may get its value.
    sources: dict[object, list[Node]] = defaultdict(list)
    pending: list[Node] = []
    for node in names.reachable(names.module[entry_point]):
        pending += _steering_parts(node)
        for target, value in _flows(node, names):
            sources[target].append(value)
    reached: set[syntax.Declared] = set()
    while pending:
        for declared in _mentioned(pending.pop(), names):
            if declared not in reached:
                reached.add(declared)
                pending += sources[declared]
    return frozenset(declared.name for declared in reached if names.is_global(declared))


def _steering_parts(node: Node) -> list[Node]:
    if isinstance(node, syntax.Index):
        return [node.index]
    if isinstance(node, syntax.Chain) and node.rest[0][0] in ("&&", "||"):
        return syntax.parts(node)[:-1]
    return conditions(node)


def _flows(node: Node, names: Names) -> Iterator[tuple[object, Node]]:
    """Each variable or function to which `node` gives a value, with that value."""
    match node:
        case syntax.Assign():
            yield names.variable(node.target), node.value
        case syntax.Declaration(value=Node() as value):
            yield from _binding(node, value, names)
        case syntax.Function():
            jumps = (part for part in syntax.walk(node) if isinstance(part, syntax.Jump))
            yield from ((node, jump.value) for jump in jumps if jump.value)
        case syntax.Call():
            callee = names.declarations.get(node.callee)
            if isinstance(callee, syntax.Function):
                for parameter, argument in zip(callee.parameters, node.arguments, strict=True):
                    yield from _binding(parameter, argument, names)
            elif node.callee.name in ATOMICS:
                yield from ((names.variable(node.arguments[0]), x) for x in node.arguments[1:])


def _binding(name: syntax.Declaration, value: Node, names: Names) -> Iterator[tuple[object, Node]]:
    yield name, value
    takes_address = isinstance(value, syntax.Unary) and value.operator == "&"
    if takes_address or (name.type and name.type.name == "ptr"):
        yield names.variable(value), name  # What is stored through a pointer flows back.


def _mentioned(root: Node, names: Names) -> Iterator[syntax.Declared]:
    """The variables and functions whose values `root` uses."""
    if isinstance(root, syntax.Declaration):
        yield root
    elif isinstance(root, syntax.Name):
        if root in names.declarations:
            yield names.declarations[root]
    elif not (isinstance(root, syntax.Call) and root.callee.name == "arrayLength"):
        for part in syntax.parts(root):
            yield from _mentioned(part, names)
