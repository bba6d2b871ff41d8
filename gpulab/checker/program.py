"""The part of a module that one entry point can reach, vetted before any of it runs."""

import functools
from dataclasses import dataclass

from gpulab.checker import idioms
from gpulab.checker.costs import Price, prices
from gpulab.checker.undefined import ALLOW_NAN
from gpulab.wgsl import builtins
from gpulab.wgsl.names import Names
from gpulab.wgsl.syntax import Call, Function, Name, Node, Print, Refusal, walk
from gpulab.wgsl.typed import typed

_EFFECTS = (builtins.ATOMICS | builtins.WAITING_FUNCTIONS) - {"atomicLoad"}


@dataclass(frozen=True)
class VettedShader:
    """A module and its entry point. `contends` is whether it uses compare-exchange.

    `peeks` and `selected` are the expressions that idioms.py finds.
    """

    names: Names
    entry_point: Function
    contends: bool
    allows_nan: bool
    prices: dict[Node, Price]
    peeks: set[Node]
    selected: set[Node]


@functools.lru_cache(maxsize=64)
def load(text: str, entry_point: str) -> VettedShader:
    """Parse `text`, and refuse what cannot be simulated even if this launch would not reach it."""
    tree = typed(text)
    names = tree.names
    entry = names.module.get(entry_point)
    if not isinstance(entry, Function):
        raise Refusal(f"it finds no function called `{entry_point}`")
    functions, called = [], set()
    nodes = list(names.reachable(entry))
    for node in nodes:
        if isinstance(node, Print):
            _vet_print(node, names)
        elif isinstance(node, Function):
            functions.append(node)
        elif isinstance(node, Name) and node not in names.declarations:
            called.add(node.name)
            if not builtins.is_predeclared(node.name):
                raise Refusal(
                    f"it does not know `{node.name}`, which is neither declared before this line "
                    "nor part of WGSL for compute shaders without textures",
                    node.line,
                )
    peeks: set[Node] = set()
    selected: set[Node] = set()
    for function in functions:
        if "atomicLoad" in called:
            peeks |= idioms.peeks(function, names)
        if "select" in called:
            selected |= idioms.only_selected(function, names)
    contends, allows_nan = builtins.COMPARE_EXCHANGE in called, ALLOW_NAN in text
    return VettedShader(names, entry, contends, allows_nan, prices(tree, nodes), peeks, selected)


def _vet_print(statement: Print, names: Names) -> None:
    """A GPU sees only a comment, so a print must not change anything."""
    for node in walk(statement):
        if isinstance(node, Call):
            name = node.callee.name
            if name in _EFFECTS or isinstance(names.declarations.get(node.callee), Function):
                raise Refusal(f"@print cannot call {name}(); put its result in a `let`", node.line)
