"""The part of a module that one entry point can reach, vetted before any of it runs."""

import functools
from dataclasses import dataclass

from gpulab.wgsl import builtins
from gpulab.wgsl.names import Names, resolve_names
from gpulab.wgsl.syntax import Call, Function, Name, Print, Refusal, walk

_EFFECTS = (builtins.ATOMICS | builtins.WAITING_FUNCTIONS) - {"atomicLoad"}


@dataclass(frozen=True)
class VettedShader:
    """A module and its entry point. `contends` is whether it uses compare-exchange."""

    names: Names
    entry_point: Function
    contends: bool


@functools.lru_cache(maxsize=64)
def load(text: str, entry_point: str) -> VettedShader:
    """Parse `text`, and refuse what cannot be simulated even if this launch would not reach it."""
    names = resolve_names(text)
    entry = names.module.get(entry_point)
    if not isinstance(entry, Function):
        raise Refusal(f"it finds no function called `{entry_point}`")
    contends = False
    for node in names.reachable(entry):
        if isinstance(node, Print):
            _vet_print(node, names)
        elif isinstance(node, Name) and node not in names.declarations:
            contends |= node.name == builtins.COMPARE_EXCHANGE
            if not builtins.is_predeclared(node.name):
                raise Refusal(
                    f"it does not know `{node.name}`, which is neither declared before this line "
                    "nor part of WGSL for compute shaders without textures",
                    node.line,
                )
    return VettedShader(names, entry, contends)


def _vet_print(statement: Print, names: Names) -> None:
    """A GPU sees only a comment, so a print must not change anything."""
    for node in walk(statement):
        if isinstance(node, Call):
            name = node.callee.name
            if name in _EFFECTS or isinstance(names.declarations.get(node.callee), Function):
                raise Refusal(f"@print cannot call {name}(); put its result in a `let`", node.line)
