"""Subgroup operations: shuffles in CUDA, built-ins in Metal, and local memory in OpenCL."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from gpulab.ports.translator import functions, operators, places, values
from gpulab.ports.translator.code import Code, called, filled
from gpulab.ports.translator.unit import Unit
from gpulab.ports.translator.usage import Usage
from gpulab.ports.translator.values import F32, U32, convert
from gpulab.wgsl import syntax as s
from gpulab.wgsl.builtins import ATOMICS, SUBGROUP_FUNCTIONS
from gpulab.wgsl.divergence import Cause, Threads, Varies
from gpulab.wgsl.layout import Numeric
from gpulab.wgsl.scalars import FLOAT16

WARP = 32
_OPERATORS = {"Add": "+", "Mul": "*", "And": "&", "Or": "|", "Xor": "^"}
_IDENTITIES = {"Add": 0, "Mul": 1}
# The lanes that a reduction takes in: `other` is any lane's number, and `lane` this one's.
_INCLUDED = {"": "true", "Inclusive": "other <= lane", "Exclusive": "other < lane"}


class Team(NamedTuple):
    """Who makes a call together: `is_whole` if it is every lane of every subgroup.

    `scratch` names the local memory through which OpenCL's lanes exchange values.
    """

    is_whole: bool
    scratch: str


class Divergence(Threads):
    """As `Threads`, but whatever it does not follow is taken to differ between threads.

    A warning can afford to miss a case. A shuffle that waits for a lane that never comes cannot.
    """

    def __init__(self, usage: Usage, workgroup_size: tuple[int, int, int]) -> None:
        super().__init__(usage.names, workgroup_size)
        self._usage = usage
        self.enter(usage.entry)

    def _evaluate(self, node: s.Node | None, frame: Any, cause: Cause | None) -> Varies:
        if isinstance(node, s.Chain) and node.rest[0][0] in ("&&", "||"):
            varies = False
            for operand in s.parts(node):
                varies |= bool(self._value(operand, frame, cause))
                cause = ("condition", node.line) if varies else cause
            return varies
        found = super()._evaluate(node, frame, cause)
        if node and self._usage.builtin(node) in ATOMICS | SUBGROUP_FUNCTIONS:
            return self._usage.builtin(node) != "atomicLoad" or found
        variable = self._names.declarations.get(node) if isinstance(node, s.Name) else None
        if isinstance(variable, s.Declaration) and variable.keyword == "var":
            is_aliased = variable.space == "function" and variable in self._usage.pointed_at
            return variable.space == "private" or is_aliased or found
        return found


def operation(
    unit: Unit, name: str, arguments: Sequence[Code], result: Numeric, team: Team
) -> Code:
    """`name(arguments)`, where an argument that is a vector is cheap to repeat."""
    if arguments and arguments[0].type.shape:
        parts = places.components(unit, arguments[0])
        each = [operation(unit, name, [x, *arguments[1:]], result.element, team) for x in parts]
        return values.construct(unit, result, each)
    if result.dtype == FLOAT16:
        wide = [convert(unit, arguments[0], F32), *arguments[1:]]
        return convert(unit, operation(unit, name, wide, F32, team), result)
    if name == "subgroupBallot" and not arguments:
        arguments = [Code("true", values.BOOLEAN)]
    if arguments[1:]:
        arguments = [arguments[0], convert(unit, arguments[1], U32)]
    table = unit.dialect.subgroups
    if name not in table:
        return _reduction(unit, name, arguments[0], team)
    words = {"mask": "0xffffffffu" if team.is_whole else "__activemask()", "scratch": team.scratch}
    for helper in unit.dialect.helpers:
        if f"{{{helper}}}" in table[name]:
            words[helper] = _helper(unit, helper, helper, result)
    return filled(table[name], result, *arguments, **words)


def _reduction(unit: Unit, name: str, x: Code, team: Team) -> Code:
    """A sum, a maximum or a scan, as one of the dialect's loops over the lanes."""
    short = name.removeprefix("subgroup")
    kind = next((kind for kind in _INCLUDED if kind and short.startswith(kind)), "")
    combiner, type = short.removeprefix(kind), x.type
    total, found = Code("total", type), Code("found", type)
    if combiner in _OPERATORS:
        combined = operators.binary(unit, _OPERATORS[combiner], total, found, type)
    else:
        combined = functions.builtin(unit, combiner.lower(), [total, found], type)
    loop = "scan" if kind else "reduce"
    label = f"{unit.dialect.subgroups['prefix']}{short}"
    if team.is_whole and f"whole_{loop}" in unit.dialect.helpers:
        loop = f"whole_{loop}"
    elif "whole_reduce" in unit.dialect.helpers:
        label = f"active{short}"
    identity = values.literal(unit, _IDENTITIES.get(combiner, 0), type).text
    words = {"combined": combined.text, "identity": identity, "included": _INCLUDED[kind]}
    words["combined_before"] = combined.text.replace("total", "before")
    words["result"] = "before" if kind == "Exclusive" else "total"
    helper = _helper(unit, label, loop, type, **words)
    return called(helper, type, [x, team.scratch] if team.scratch else [x])


def _helper(unit: Unit, label: str, key: str, type: Numeric, **words: str) -> str:
    text = unit.dialect.helpers[key]
    for other in unit.dialect.helpers:
        if f"${other}(" in text:
            words[other] = _helper(unit, other, other, type)
    types = [type] if "$T" in text else []
    return unit.c_helper(label, text, types, T=unit.types.name(Numeric(type.dtype)), **words)
