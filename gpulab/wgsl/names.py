"""Finding the declaration that each name in a module refers to."""

import functools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from gpulab.wgsl import syntax as s

# The arguments of these attributes are fixed words, such as `local_invocation_id`, and not names.
_WORD_ATTRIBUTES = ("builtin", "interpolate")


@dataclass(frozen=True)
class Names:
    """A parsed module. A name that is not in `declarations` is WGSL's own, or else is unknown."""

    module: s.Module
    declarations: dict[s.Name, s.Declared] = field(default_factory=dict)
    redeclared: list[s.Declaration] = field(default_factory=list)

    def is_global(self, declared: s.Declared) -> bool:
        return self.module.get(declared.name) is declared

    def variable(self, node: s.Node) -> s.Declared | None:
        """The declaration of `tile` in `tile[i].x` or `&tile`."""
        root = s.root_name(node)
        return self.declarations.get(root) if root else None

    def reachable(self, entry: s.Node) -> Iterator[s.Node]:
        """Every node of `entry`, and of the functions, variables and types that it leads to."""
        seen: set[s.Node] = {entry}
        pending: list[s.Node] = [entry]
        while pending:
            for node in s.walk(pending.pop()):
                yield node
                declared = self.declarations.get(node) if isinstance(node, s.Name) else None
                if declared and declared not in seen and self.is_global(declared):
                    seen.add(declared)
                    pending.append(declared)


@functools.lru_cache(maxsize=64)
def resolve_names(text: str) -> Names:
    """Parse `text` and resolve its names. The result is cached: never change it."""
    from gpulab.wgsl.parser import parse  # Here, so that `import gpulab` does not load lark.

    names = Names(parse(text))
    # For each name, the declarations in reach. The last one shadows the others.
    visible: dict[str, list[s.Declared]] = defaultdict(list)
    visible.update({name: [declared] for name, declared in names.module.items()})
    scopes: list[set[str]] = []
    # A list of steps takes the place of recursion, so that no nesting is too deep.
    steps: list[Any] = list(reversed(names.module.values()))
    while steps:
        match steps.pop():
            case s.Node() as node:
                if isinstance(node, s.Name) and visible[node.name]:
                    names.declarations[node] = visible[node.name][-1]
                steps += reversed(_steps_inside(node, is_local=bool(scopes)))
            case "open":
                scopes.append(set())
            case "close":
                for name in scopes.pop():
                    visible[name].pop()
            case "declare", declaration if declaration.name in scopes[-1]:
                names.redeclared.append(declaration)
            case "declare", declaration if declaration.name != "_":
                scopes[-1].add(declaration.name)
                visible[declaration.name].append(declaration)
    return names


def _steps_inside(node: s.Node, is_local: bool) -> list[Any]:
    """The parts of `node` in order, with the points where a scope opens, gains a name or closes."""
    match node:
        case s.Block():
            return ["open", *node.statements, "close"]
        case s.Loop():
            # `continuing` sees the names of the body, and `break if` sees those of both.
            continuing = node.continuing.statements if node.continuing else []
            ending = ["open", *continuing, node.break_if, "close"]
            return [node.condition, "open", *node.body.statements, *ending, "close"]
        case s.Function():
            outside = [*_attribute_arguments(node), *node.parameters, node.result]
            parameters = [("declare", parameter) for parameter in node.parameters]
            return [*outside, "open", *parameters, *node.body.statements, "close"]
        case s.Declaration():
            # The name comes last: in `let x = x + 1`, the second `x` is an outer one.
            declare = ("declare", node) if is_local else None
            return [*_attribute_arguments(node), node.type, node.value, declare]
    return s.parts(node)


def _attribute_arguments(node: s.Function | s.Declaration) -> list[s.Node]:
    lists = (given for name, given in node.attributes.items() if name not in _WORD_ATTRIBUTES)
    return [argument for given in lists for argument in given]
