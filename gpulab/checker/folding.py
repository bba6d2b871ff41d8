"""Values that WGSL does not call constant, but that a compiler knows once it has inlined calls."""

from collections import defaultdict
from collections.abc import Callable

from gpulab.wgsl import syntax
from gpulab.wgsl.expressions import Stage, TypedTree
from gpulab.wgsl.syntax import Node


def folded(tree: TypedTree, nodes: list[Node]) -> Callable[[Node], bool]:
    """A test of whether an expression among `nodes` is made only of such values.

    They are constants, and each `let`, unchanged `var` and parameter that is only ever given those.
    """
    names = tree.names
    given: dict[object, list[Node]] = defaultdict(list)
    changed: set[object] = set()
    for node in nodes:
        match node:
            case syntax.Declaration(value=Node() as value):
                given[node].append(value)
            case syntax.Assign(target=target) | syntax.Unary(operator="&", operand=target):
                changed.add(names.variable(target))
            case syntax.Call():
                if isinstance(callee := names.declarations.get(node.callee), syntax.Function):
                    for parameter, argument in zip(callee.parameters, node.arguments, strict=False):
                        given[parameter].append(argument)

    def is_folded(root: Node) -> bool:
        pending, seen = [root], set[object]()
        while pending:
            node = pending.pop()
            if tree.stages.get(node, Stage.RUNTIME) < Stage.RUNTIME:
                continue
            declared = names.declarations.get(node) if isinstance(node, syntax.Name) else None
            if declared is None:
                pending += syntax.parts(node)
            elif declared in changed or declared not in given:
                return False
            elif declared not in seen:
                seen.add(declared)
                pending += given[declared]
        return True

    return is_folded
