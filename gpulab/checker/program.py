"""The part of a module that one entry point can reach, vetted before any of it runs."""

import functools
from dataclasses import dataclass

from gpulab.checker.atomics import ATOMICS, COMPARE_EXCHANGE
from gpulab.checker.builtins import BUILTINS
from gpulab.checker.subgroups import SUBGROUP_BUILTINS
from gpulab.wgsl import syntax
from gpulab.wgsl.layout import SCALARS, VECTOR_OR_MATRIX
from gpulab.wgsl.parser import parse
from gpulab.wgsl.syntax import Call, Declaration, Function, Name, Node, Print, Refusal, walk

BARRIERS = {"workgroupBarrier": "workgroup", "storageBarrier": "storage"}

_EFFECTS = {*ATOMICS, *BARRIERS, "workgroupUniformLoad"}
_PREDECLARED = {
    *_EFFECTS,
    *BUILTINS,
    *SUBGROUP_BUILTINS,
    *SCALARS,
    *("array", "arrayLength", "atomic", "bitcast", "ptr"),
    *("function", "private", "read", "read_write", "storage", "uniform", "workgroup"),
}


@dataclass(frozen=True)
class Program:
    """A module and its entry point. `contends` is whether it uses compare-exchange."""

    module: syntax.Module
    entry_point: Function
    contends: bool


@functools.lru_cache(maxsize=64)
def load(text: str, entry_point: str) -> Program:
    """Parse `text`, and refuse what cannot be simulated even if this launch would not reach it."""
    module = parse(text)
    entry = module.get(entry_point)
    if not isinstance(entry, Function):
        raise Refusal(f"it finds no function called `{entry_point}`")
    seen, pending = {entry_point}, [entry_point]
    while pending:
        nodes = list(walk(module[pending.pop()]))
        declared = {node.name for node in nodes if isinstance(node, Declaration)}
        for node in nodes:
            if isinstance(node, Print):
                _vet_print(node, module)
            elif isinstance(node, Name):
                name = node.name
                if name in module and name not in seen:
                    pending.append(name)
                elif name not in module and name not in declared and not _is_predeclared(name):
                    raise Refusal(
                        f"it does not know `{name}`, which is neither declared here nor part of "
                        "WGSL for compute shaders without textures",
                        node.line,
                    )
                seen.add(name)
    return Program(module, entry, COMPARE_EXCHANGE in seen)


def _is_predeclared(name: str) -> bool:
    return name in _PREDECLARED or VECTOR_OR_MATRIX.fullmatch(name) is not None


def _vet_print(statement: Node, module: syntax.Module) -> None:
    """A GPU sees only a comment, so a print must not change anything."""
    for node in walk(statement):
        if isinstance(node, Call):
            name = node.callee.name
            if name in _EFFECTS - {"atomicLoad"} or isinstance(module.get(name), Function):
                raise Refusal(f"@print cannot call {name}(); put its result in a `let`", node.line)
